-- One row per channel of a grade, and one for the channel 'all', which is forecast skill: the
-- skill with a 95% block bootstrap interval.
create macro main.skill_intervals(grade, seed) as table
with estimates as (
    select
        columns(['rules', 'data_kind', 'guidance_kind', 'channel', 'issue_times', 'blocks']),
        max(skill) filter (where replicate = 0) as estimate,
        quantile_cont(skill, [0.025, 0.975]) filter (where replicate > 0) as percentiles
    from main.resampled_skills([grade], [grade], seed)
    where side = 'a'
    group by all
)

select
    * exclude (estimate, percentiles),
    by_rules.clipped_skill(rules, estimate) as skill,
    by_rules.clipped_skill(rules, main.interval_95(estimate, percentiles, blocks)[1]) as low,
    by_rules.clipped_skill(rules, main.interval_95(estimate, percentiles, blocks)[2]) as high
from estimates;
