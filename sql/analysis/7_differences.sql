-- Differences: whether one program has more skill than another, on the runs that both made.
--
-- In: resampled_skills or, for lean grades, the sums that they keep.
--
-- Out: skill_difference, which has a paired 95% interval unless a grade is lean.

-- One row per channel, and one for the channel 'all', their weighted mean: the skill of one list of
-- grades minus another's on the runs that both made, with a paired 95% interval. Nothing is clipped
-- or gated, so two programs that both lose to a baseline can still differ. With a lean grade in
-- either list, the rows are those of backtest_difference, which has no intervals.
create macro main.skill_difference(a_grade_ids, b_grade_ids, seed) as table
with replicates as (
    -- Only one of resampled_skills and backtest_difference is given grades, so only one has rows.
    select
        * exclude (side, skill, skill_unclipped),
        max(skill_unclipped) filter (where side = 'a') as a,
        max(skill_unclipped) filter (where side = 'b') as b
    from main.resampled_skills(
        if(main.has_lean_grade(a_grade_ids, b_grade_ids), [], a_grade_ids),
        if(main.has_lean_grade(a_grade_ids, b_grade_ids), [], b_grade_ids),
        seed
    )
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
),

intervals as (
    select
        * exclude (design_effect, percentiles),
        a_skill - b_skill as difference,
        main.skill_interval_95(difference, percentiles, blocks, design_effect) as ends
    from estimates
)

select
    * exclude (ends),
    ends[1] as low,
    ends[2] as high,
    low > 0 or high < 0 as is_distinguishable
from intervals

union all by name

select *
from main.backtest_difference(
    if(main.has_lean_grade(a_grade_ids, b_grade_ids), a_grade_ids, []),
    if(main.has_lean_grade(a_grade_ids, b_grade_ids), b_grade_ids, [])
);

-- Whether either of two lists of grades holds a lean one.
create macro main.has_lean_grade(a_grade_ids, b_grade_ids) as (
    select count(*) > 0
    from main.lean_grades
    where list_contains(list_concat(a_grade_ids, b_grade_ids), grade_id)
);

-- One row per side ('a' or 'b'), channel and set of runs that both lists of grades made: the sums
-- that even a lean grade keeps. If several grades made the same set, only the newest counts.
-- is_like says whether the two sides were scored on the same pairs against the same baselines.
create macro main.paired_backtests(a_grade_ids, b_grade_ids) as table
with sides as (
    select 'a' as side, unnest(a_grade_ids) as grade_id
    union all
    select 'b' as side, unnest(b_grade_ids) as grade_id
),

run_lists as (
    select * from main.run_lists where grade_id in (select grade_id from sides)
    union all by name
    select * from main.lean_grades
),

newest as (
    select
        columns(['side', 'rules', 'data_kind', 'guidance_kind', 'gate_open', 'runs']),
        grade_id,
        -- Two worlds may happen to have the same runs.
        concat_ws('@', runs_id, world_id) as backtest
    from sides
    inner join run_lists using (grade_id)
    inner join main.grade_records using (grade_id)
    left join (select grade_id, world_id from main.grade_worlds) using (grade_id)
    qualify row_number() over (
        partition by side, backtest order by graded_at desc, grade_id desc
    ) = 1
),

common as (
    select *, main.yardstick(pairs, baseline_error_sums) as yardstick
    from (
        select *, list_value(*columns('_error_sum$')) as baseline_error_sums
        from main.grade_channels
    )
    inner join newest using (grade_id)
    qualify count(distinct side) over (partition by backtest) = 2
)

select
    * exclude (baseline_error_sums, yardstick, skill, skill_unclipped, effective_weight),
    count(*) over (partition by backtest, channel, rules, guidance_kind, yardstick) = 2 as is_like
from common;

-- One row per channel, and one for the channel 'all', their weighted mean: the unclipped skill of
-- one list of grades minus another's, on the sets of runs that both made. It needs only the sums
-- that a lean grade keeps. Those are not by issue time, so there is no interval.
create macro main.backtest_difference(a_grade_ids, b_grade_ids) as table
with backtests as materialized (
    select *
    from main.paired_backtests(a_grade_ids, b_grade_ids)
    where main.require_alike(is_like)
),

sums as (
    select side, rules, channel, max(weight) as weight, fsum(columns('error_sum$'))
    from backtests
    group by side, rules, channel
),

channels as (
    select
        columns(['side', 'rules', 'channel']),
        by_rules.channel_skill(rules, error_sum, list_value(*columns('_error_sum$'))) as skill,
        by_rules.effective_weight(rules, weight, sum(weight) over (partition by side))
            as effective_weight
    from sums
),

skills as (
    select side, channel, skill from channels
    union all
    select side, 'all', by_rules.gated_mean(rules, skill, effective_weight, channel, true)
    from channels
    group by side, rules
),

differences as (
    select
        channel,
        max(skill) filter (where side = 'a') as a_skill,
        max(skill) filter (where side = 'b') as b_skill,
        a_skill - b_skill as difference
    from skills
    group by channel
),

runs as (
    select * replace (unnest([channel, 'all']) as channel)
    from (select * exclude (runs), unnest(runs) as run from backtests where side = 'a')
),

sizes as (
    select
        channel,
        min(rules) as rules,
        min(data_kind) as data_kind,
        min(guidance_kind) as guidance_kind,
        count(distinct (backtest, run['run_id'])) as runs,
        count(distinct run['issue_time']) as issue_times,
        0 as blocks
    from runs
    group by channel
)

select *
from sizes
inner join differences using (channel);

-- The rows of grade_pairs for two lists of grades, at the hours that both forecast. A scored table
-- may skip hours, so `surfcast compare` uses these rows in place of grade_pairs when it has one.
create macro main.common_pairs(a_grade_ids, b_grade_ids) as table
with placed as (
    select pairs.*, runs.spot, runs.issue_time
    from main.grade_pairs as pairs
    inner join main.grade_runs as runs using (grade_id, run_id)
    where grade_id in (select unnest(list_concat(a_grade_ids, b_grade_ids)))
)

select * exclude (spot, issue_time)
from placed
window same_hour as (partition by spot, issue_time, channel, lead_h)
qualify bool_or(list_contains(a_grade_ids, grade_id)) over same_hour
    and bool_or(list_contains(b_grade_ids, grade_id)) over same_hour;
