-- One row per grade and channel that has pairs: its skill against the better baseline, and its
-- weight once the channels with no pairs are left out.
create view rules_v1.channels as
with skills as (
    select
        *,
        rules_v1.skill_score(
            error_sum, least(persistence_error_sum, passthrough_error_sum)
        ) as skill_unclipped
    from rules_v1.channel_sums
)

select
    skills.*,
    rules_v1.clamp(skills.skill_unclipped) as skill,
    weights.weight,
    weights.weight / round(sum(weights.weight) over (partition by skills.grade_id), 9)
        as effective_weight
from skills
inner join rules_v1.channel_weights as weights on skills.channel = weights.channel;
