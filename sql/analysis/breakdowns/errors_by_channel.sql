-- One row per grade and channel: the figures behind the reward, exactly as they were recorded.
create view main.errors_by_channel as
select
    grade_id,
    grades.program,
    grades.rules,
    grades.data_kind,
    grades.guidance_kind,
    channels.* exclude (grade_id),
    columns('^(.*)error_sum$') / pairs as "\1mae",
    rule_channels.unit,
    rules_v2.is_implausible(skill, pairs) as is_implausible
from main.grade_channels as channels
inner join main.grade_records as grades using (grade_id)
inner join main.rule_channels using (rules, channel);
