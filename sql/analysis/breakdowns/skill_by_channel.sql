-- One row per grade and channel: the figures behind the reward, exactly as they were recorded.
create view main.skill_by_channel as
select
    grade_id,
    grades.program,
    grades.rules,
    grades.data_kind,
    grades.guidance_kind,
    channels.* exclude (grade_id),
    error_sum / pairs as mae,
    persistence_error_sum / pairs as persistence_mae,
    passthrough_error_sum / pairs as passthrough_mae,
    climatology_error_sum / pairs as climatology_mae,
    recent_error_sum / pairs as recent_mae,
    weights.unit,
    rules_v2.is_implausible(skill, pairs) as is_implausible
from main.grade_channels as channels
inner join main.grade_records as grades using (grade_id)
inner join rules_v1.channel_weights as weights using (channel);
