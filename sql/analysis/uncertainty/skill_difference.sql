-- One row per channel, and one for the channel 'all', which is forecast skill: the skill of one
-- list of grades minus another's on the runs that both made, with a paired 95% interval. Channels
-- are compared unclipped, so two programs that both lose to a baseline can still differ.
create macro main.skill_difference(a_grade_ids, b_grade_ids, seed) as table
with replicates as (
    select
        * exclude (side, skill),
        max(skill) filter (where side = 'a') as a,
        max(skill) filter (where side = 'b') as b
    from main.resampled_skills(a_grade_ids, b_grade_ids, seed)
    group by all
),

estimates as (
    select
        * exclude (replicate, a, b),
        max(a) filter (where replicate = 0) as a_skill,
        max(b) filter (where replicate = 0) as b_skill,
        quantile_cont(a - b, [0.025, 0.975]) filter (where replicate > 0) as percentiles
    from replicates
    group by all
)

select
    * exclude (percentiles),
    a_skill - b_skill as difference,
    main.interval_95(difference, percentiles, blocks)[1] as low,
    main.interval_95(difference, percentiles, blocks)[2] as high,
    low > 0 or high < 0 as is_distinguishable
from estimates;
