-- Intervals: a 95% interval for each skill of one grade.
--
-- The percentiles of the replicates are widened twice: for having few blocks, and for errors that
-- run on from one block into the next. docs/analysis.md says how often the result holds the true
-- value. Errors that last much longer than the working model assumes are covered less often.
--
-- In: resampled_skills.
--
-- Out: skill_intervals, and the arithmetic that the later chapters share.

-- Student's t for a 95% interval. Up to three degrees of freedom it is the tabulated value, and
-- above that the series of Abramowitz and Stegun 26.7.5.
create macro main.student_t_95(freedom) as
case
    when freedom between 1 and 3 then [12.7062e0, 4.3027e0, 3.1824e0][freedom]
    when freedom > 3 then 1.959964 * (
        1 + 1.2104 / freedom + 1.4401 / pow(freedom, 2) + 1.3040 / pow(freedom, 3)
        + 0.8110 / pow(freedom, 4)
    )
end;

-- The ends of an interval, each moved to `factor` times its distance from the estimate.
create macro main.widened(estimate, ends, factor) as
list_transform(ends, lambda one_end: estimate + (one_end - estimate) * factor);

-- The two ends of a 95% interval from the bootstrap replicates of independent blocks, or null with
-- under five blocks. Plain percentiles are too narrow for a few blocks, so each is moved outward by
-- the ratio of Student's t to the normal quantile and by the bias of the variance.
create macro main.interval_95(estimate, percentiles, blocks) as
if(
    blocks < 5,
    null,
    main.widened(
        estimate,
        percentiles,
        sqrt(blocks / (blocks - 1)) * main.student_t_95(blocks - 1) / 1.959964
    )
);

-- The two ends of the 95% interval of a skill or of a difference of skills: interval_95, widened
-- again by the design effect of sample_sizes.
create macro main.skill_interval_95(estimate, percentiles, blocks, design_effect) as
main.widened(estimate, main.interval_95(estimate, percentiles, blocks), sqrt(design_effect));

-- One row per channel of a grade, and one for the channel 'all', which is forecast skill: the
-- skill with a 95% block bootstrap interval.
create macro main.skill_intervals(grade, seed) as table
with estimates as (
    select
        columns(['rules', 'data_kind', 'guidance_kind', 'channel', 'issue_times', 'blocks']),
        design_effect,
        max(skill) filter (where replicate = 0) as estimate,
        quantile_cont(skill, [0.025, 0.975]) filter (where replicate > 0) as percentiles
    from main.resampled_skills([grade], [grade], seed)
    where side = 'a'
    group by all
),

intervals as (
    select
        * exclude (design_effect, percentiles),
        main.skill_interval_95(estimate, percentiles, blocks, design_effect) as ends
    from estimates
)

select
    * exclude (estimate, ends),
    by_rules.clipped_skill(rules, estimate) as skill,
    by_rules.clipped_skill(rules, ends[1]) as low,
    by_rules.clipped_skill(rules, ends[2]) as high
from intervals;
