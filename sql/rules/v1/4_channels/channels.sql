-- One row per grade and channel that has pairs: its skill against the best baseline, and its
-- weight once the channels with no pairs are left out.
create view rules_v1.channels as
with skills as (
    select
        *,
        rules_v1.channel_skill(
            error_sum, list_value(*columns(rules_v1.baseline_columns('_error_sum')))
        ) as skill_unclipped
    from rules_v1.channel_sums
)

select
    skills.*,
    rules_v1.clipped_skill(skill_unclipped) as skill,
    weight,
    rules_v1.effective_weight(weight, sum(weight) over (partition by grade_id)) as effective_weight
from skills
inner join rules_v1.channel_weights using (channel);
