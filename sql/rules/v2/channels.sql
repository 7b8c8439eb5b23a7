-- One row per grade and channel that has pairs: its skill against the best of four baselines.
create view rules_v2.channels as
with sums as (
    select
        grade_id,
        channel,
        fsum(climatology_error) as climatology_error_sum,
        fsum(recent_error) as recent_error_sum
    from main.grade_pairs
    group by grade_id, channel
),

skills as (
    select
        * exclude (skill_unclipped, skill),
        rules_v2.skill_score(
            error_sum,
            persistence_error_sum,
            passthrough_error_sum,
            climatology_error_sum,
            recent_error_sum
        ) as skill_unclipped
    from rules_v1.channels
    inner join sums using (grade_id, channel)
)

select *, rules_v1.clamp(skill_unclipped) as skill
from skills;
