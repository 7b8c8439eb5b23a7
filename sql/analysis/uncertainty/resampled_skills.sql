-- One row per side, replicate and channel, and one for the channel 'all', which is forecast skill.
-- Issue times are resampled in blocks of ten days, every spot together, because windows overlap
-- and spots share buoys. Both sides get the same draws. A channel's skill is left unclipped.
create macro main.resampled_skills(a_grade_ids, b_grade_ids, seed) as table
with runs as materialized (
    select
        *,
        floor(
            rules_v1.hours_apart(issue_time, min(issue_time) over ())
            / (2 * rules_v1.horizon_hours())
        ) as period
    from main.paired_sums(a_grade_ids, b_grade_ids)
    where if(is_like, true, error('the grades differ in rules, guidance or truth'))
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
        by_rules.channel_skill(rules, error_sum, list_value(*columns('_error_sum$'))) as skill,
        by_rules.effective_weight(rules, weight, sum(weight) over (partition by side, replicate))
            as effective_weight
    from sums
),

skills as (
    select side, replicate, channel, skill from channels
    union all
    select
        side,
        replicate,
        'all' as channel,
        by_rules.gated_mean(
            rules,
            by_rules.clipped_skill(rules, skill),
            effective_weight,
            channels.channel,
            gate_open
        ) as skill
    from channels
    group by side, rules, replicate
),

samples as (
    select
        * replace (unnest([channel, 'all']) as channel)
    from runs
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
    from samples
    group by channel
)

select *
from sizes
inner join skills using (channel);
