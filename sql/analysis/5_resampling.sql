-- Resampling: the skills that a backtest might have given with other luck, by a block bootstrap.
--
-- Pairs are far from independent, because forecast windows overlap and spots share buoys. So issue
-- times are drawn in blocks of ten days, with every spot together. The macros take two lists of
-- grades, called sides a and b. For a single grade, it is both sides.
--
-- In: the pairs of two lists of grades.
--
-- Out: resampled_skills, with the skills of 1,000 replicates and the size of the sample.

-- One row per spot, issue time and channel in a list of grades: the sums that are resampled. If
-- several of the grades made the same run, only the newest counts. A lean grade raises an error.
create macro main.run_sums(grade_ids) as table
with sums as (
    select
        grade_id,
        run_id,
        channel,
        count(*) as pairs,
        fsum(columns('^(.+_)?error$')) as "\0_sum"
    from main.grade_pairs
    where grade_id in (select unnest(grade_ids))
    group by all
    union all by name
    select error(
        'Grade ' || grade_id || ' is lean: its pairs were not kept. Grade its program again.'
    ) as grade_id
    from main.lean_grades
    where list_contains(grade_ids, grade_id)
)

select
    grades.rules,
    grades.data_kind,
    grades.guidance_kind,
    grades.gate_open,
    -- Two worlds may happen to run one spot at one time.
    concat_ws('@', runs.spot, worlds.world_id) as spot,
    runs.issue_time,
    sums.*,
    channels.weight
from sums
inner join main.grade_runs as runs using (grade_id, run_id)
inner join main.grade_channels as channels using (grade_id, channel)
inner join main.grade_records as grades using (grade_id)
left join main.grade_worlds as worlds using (grade_id)
qualify rank() over (
    partition by runs.spot, runs.issue_time, worlds.world_id
    order by grades.graded_at desc, grade_id desc
) = 1;

-- One row per side ('a' or 'b'), channel and run that both lists of grades made. is_like says
-- whether the two sides were scored on the same pairs against the same baselines.
create macro main.paired_sums(a_grade_ids, b_grade_ids) as table
with sides as (
    select 'a' as side, * from main.run_sums(a_grade_ids)
    union all
    select 'b' as side, * from main.run_sums(b_grade_ids)
),

common as (
    select *, main.yardstick(pairs, baseline_error_sums) as yardstick
    from (select *, list_value(*columns('_error_sum$')) as baseline_error_sums from sides)
    qualify count(distinct side) over (partition by spot, issue_time) = 2
)

select
    * exclude (baseline_error_sums, yardstick),
    count(*) over (partition by spot, issue_time, channel, rules, guidance_kind, yardstick) = 2
        as is_like
from common;

-- True, or else an error, if is_like says that the two sides of a comparison were not scored alike.
create macro main.require_alike(is_like) as
if(
    is_like,
    true,
    error('the grades differ in rules, guidance or truth. Use `surfcast rescore` to match them.')
);

-- The rows of paired_sums, each with its day and its period of ten days, counted from the first
-- issue time. It raises an error if the two sides were not scored alike.
create macro main.blocked_sums(a_grade_ids, b_grade_ids) as table
select
    *,
    floor(rules_v1.hours_apart(issue_time, min(issue_time) over ()) / 24) as issue_day,
    floor(24 * issue_day / (2 * rules_v1.horizon_hours())) as period
from main.paired_sums(a_grade_ids, b_grade_ids)
where main.require_alike(is_like);

-- One row per replicate and draw of a bootstrap over blocks numbered from 0. Replicate 0 is the
-- sample itself, and 1,000 more follow. Draws come from MD5, so every DuckDB gives the same ones.
create macro main.block_draws(blocks, seed) as table
with draws as (
    select replicate, unnest(range(blocks)) as draw
    from generate_series(0, 1000) as replicates (replicate)
)

select
    replicate,
    if(
        replicate = 0,
        draw,
        cast('0x' || left(md5(concat_ws(' ', seed, replicate, draw)), 8) as bigint) % blocks
    ) as block
from draws;

-- One row per channel, and one for the channel 'all': how many runs, issue times and blocks two
-- lists of grades have in common. A bootstrap takes its blocks to be independent, but a swell runs
-- on from one into the next. design_effect is the factor by which that understates the variance,
-- worked out from the issue times alone under a working model, as in Bell and McCaffrey (2002). In
-- the model, the correlation of two runs' errors falls by a factor of e with each forecast horizon
-- between their days, and is 0 between worlds. The factor is 1 for blocks of equal size that are
-- far apart.
create macro main.sample_sizes(a_grade_ids, b_grade_ids) as table
with runs as materialized (
    select * replace (unnest([channel, 'all']) as channel)
    from main.blocked_sums(a_grade_ids, b_grade_ids)
    where side = 'a'
),

sizes as (
    select
        channel,
        min(rules) as rules,
        min(data_kind) as data_kind,
        min(guidance_kind) as guidance_kind,
        count(distinct (spot, issue_time)) as runs,
        count(distinct issue_time) as issue_times,
        count(distinct period) as blocks
    from runs
    group by channel
),

days as (
    select
        channel,
        split_part(spot, '@', 2) as world,
        issue_day,
        period,
        count(distinct (spot, issue_time)) as day_runs
    from runs
    group by all
),

day_shares as (
    select *, day_runs / sum(day_runs) over (partition by channel) as day_share from days
),

block_shares as (
    select *, sum(day_share) over (partition by channel, period) as block_share from day_shares
),

shares as materialized (
    select *, sum(day_share * block_share) over (partition by channel) as squared_block_shares
    from block_shares
),

covariances as (
    select
        channel,
        one.day_share * other.day_share
        * exp(-24 * abs(one.issue_day - other.issue_day) / rules_v1.horizon_hours()) as covariance,
        -- How much of this covariance shows in the blocks' squared deviations from the mean.
        if(one.period = other.period, 1, 0) - one.block_share - other.block_share
        + one.squared_block_shares as seen_share
    from shares as one
    inner join shares as other using (channel, world)
),

variances as (
    select channel, fsum(covariance) as actual, fsum(covariance * seen_share) as seen
    from covariances
    group by channel
)

select
    sizes.*,
    -- interval_95 allows for the degree of freedom that the mean takes.
    if(blocks > 1, round(actual / seen * (blocks - 1) / blocks, 9), null) as design_effect
from sizes
inner join variances using (channel);

-- One row per side, replicate and channel, and one for the channel 'all', which is forecast skill.
-- Both sides get the same draws. A channel's skill is left unclipped. For 'all', skill is as a
-- grade counts it, and skill_unclipped has neither clipping nor a gate.
create macro main.resampled_skills(a_grade_ids, b_grade_ids, seed) as table
with runs as materialized (
    select * from main.blocked_sums(a_grade_ids, b_grade_ids)
),

blocks as materialized (
    select
        columns(['side', 'rules', 'channel']),
        dense_rank() over (order by period) - 1 as block,
        max(weight) as weight,
        bool_and(gate_open) as gate_open,
        fsum(columns('error_sum$'))
    from runs
    group by side, rules, channel, period
),

sums as (
    select
        columns(['side', 'rules', 'replicate', 'channel']),
        max(weight) as weight,
        bool_and(gate_open) as gate_open,
        fsum(columns('error_sum$'))
    from blocks
    inner join main.block_draws((select max(block) + 1 from blocks), seed) using (block)
    group by side, rules, replicate, channel
),

channels as (
    select
        columns(['side', 'rules', 'replicate', 'channel', 'gate_open']),
        by_rules.channel_skill(rules, error_sum, list_value(*columns('_error_sum$')))
            as skill_unclipped,
        by_rules.effective_weight(
            rules, weight, sum(weight) over (partition by side, rules, replicate)
        ) as effective_weight
    from sums
),

clipped as (
    select *, by_rules.clipped_skill(rules, skill_unclipped) as skill_clipped from channels
),

overall as (
    select
        columns(['side', 'rules', 'replicate']),
        by_rules.gated_mean(rules, skill_clipped, effective_weight, channel, gate_open) as skill,
        by_rules.gated_mean(rules, skill_unclipped, effective_weight, channel, true)
            as skill_unclipped
    from clipped
    group by side, rules, replicate
),

skills as (
    select side, rules, replicate, channel, skill_unclipped as skill, skill_unclipped from clipped
    union all by name
    select *, 'all' as channel from overall
)

select channel, skills.rules, sizes.* exclude (channel, rules), skills.* exclude (channel, rules)
from main.sample_sizes(a_grade_ids, b_grade_ids) as sizes
inner join skills using (channel);
