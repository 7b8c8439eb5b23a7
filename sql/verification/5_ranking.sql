-- Ranking: labels compared channel by channel, on the pairs that all of them answered.
--
-- There is no figure over all channels, since a label could raise it by leaving out the hard ones.
--
-- In: compared_pairs and label_shares.
--
-- Out: verification, and verification_by, which breaks it down.

-- One row per label, channel and value of one column of compared_pairs, such as 'lead_day', 'shore'
-- or 'local_month': its figures, its rank by mean absolute error, and its difference from its
-- rival, which is the first label, or for that one the second. Skill is a grade's, on the pairs
-- that have a baseline, and passthrough is one only if half of those have guidance.
--
-- The difference has a paired 95% interval by batch means. Errors run on from day to day and from
-- site to site, so the n days with pairs are cut into floor(sqrt(n)) batches of consecutive days,
-- and Student's t is taken over the batches. It needs three batches, which is nine days. A grade's
-- skill is a ratio of sums, so its blocks are resampled. A mean error needs no resampling.
create macro main.verification_by(dimension) as table
with days as materialized (
    select
        columns([dimension]) as part,
        columns(['label', 'channel', 'local_day', 'is_common', 'matched_by']),
        count(*) as pairs,
        count(*) filter (where is_late) as late_pairs,
        count(error + persistence_error) as baseline_pairs,
        count(guidance_kind) as guided_pairs,
        max(guidance_kind) as guidance_kind,
        fsum(if(persistence_error is null, null, error)) as skill_error_sum,
        fsum(if(error is null, null, columns('_error$'))) as "\0_sum",
        fsum(residual * residual) as squared_sum,
        fsum(cast(is_covered as integer)) as covered_sum,
        fsum(columns('^(error|residual|lead_h|claimed_coverage)$')) as "\0_sum",
        fsum(columns('^(interval_score|pinball|crps|brier)$')) as "\0_sum",
        count(columns('^(error|interval_score|pinball|crps|brier)$')) as "\0_pairs"
    from main.compared_pairs
    where is_counted
    group by all
),

sums as (
    select
        columns(['part', 'label', 'channel', 'is_common', 'matched_by']),
        min(local_day) as first_day,
        max(local_day) as last_day,
        max(guidance_kind) as any_guidance_kind,
        cast(sum(columns('pairs$')) as bigint) as "\0",
        fsum(columns('_sum$')) as "\0"
    from days
    group by all
),

means as (
    select
        *,
        2 * guided_pairs >= baseline_pairs and guided_pairs > 0 as is_guided,
        error_sum / error_pairs as mae,
        persistence_error_sum / baseline_pairs as persistence_mae,
        if(is_guided, passthrough_error_sum / baseline_pairs, null) as passthrough_mae,
        rules_v1.channel_skill(skill_error_sum / baseline_pairs, [persistence_mae, passthrough_mae])
            as skill_unclipped,
        interval_score_sum / interval_score_pairs as interval_score,
        pinball_sum / pinball_pairs as pinball,
        crps_sum / crps_pairs as crps,
        brier_sum / brier_pairs as brier,
        is_common and error_pairs = pairs as is_ranked
    from sums
    inner join main.label_shares using (label, channel)
),

ranked as materialized (
    select
        *,
        -- Of labels with the same error, the one that answered more is first, and then the one
        -- whose ranges are better.
        if(
            is_ranked,
            rank() over (
                partition by part, channel, is_ranked
                order by is_partial, round(mae, 9), answered_pairs desc, round(interval_score, 9)
            ),
            null
        ) as rank
    from means
),

rivals as materialized (
    select
        part,
        channel,
        label,
        if(label = first(label) over board, nth_value(label, 2) over board, first(label) over board)
            as rival
    from ranked
    where is_ranked
    window board as (
        partition by part, channel order by rank, label
        rows between unbounded preceding and unbounded following
    )
),

daily_differences as (
    select
        rivals.*,
        own.local_day,
        own.pairs,
        own.error_sum - other.error_sum as difference_sum,
        count(*) over contest as day_count,
        (row_number() over (contest order by own.local_day) - 1)
        * cast(floor(sqrt(day_count)) as bigint) // day_count as batch
    from rivals
    inner join days as own
        on rivals.part is not distinct from own.part
            and rivals.channel = own.channel and rivals.label = own.label
    inner join days as other
        on rivals.part is not distinct from other.part and rivals.channel = other.channel
            and rivals.rival = other.label and own.local_day = other.local_day
    window contest as (partition by rivals.part, rivals.channel, rivals.label)
),

batches as (
    select
        columns(['part', 'channel', 'label', 'rival']),
        sum(pairs) as batch_pairs,
        fsum(difference_sum) as batch_sum,
        fsum(batch_sum) over contest / sum(batch_pairs) over contest as difference
    from daily_differences
    group by part, channel, label, rival, batch
    window contest as (partition by part, channel, label)
),

differences as (
    select
        columns(['part', 'channel', 'label', 'rival']),
        round(max(difference), 12) + 0 as mae_difference,
        if(count(*) < 3, null, main.student_t_95(count(*) - 1))
        * sqrt(fsum(pow(batch_sum - difference * batch_pairs, 2)) * count(*) / (count(*) - 1))
        / sum(batch_pairs) as margin
    from batches
    group by all
)

select
    ranked.part,
    ranked.channel,
    rank,
    ranked.label,
    columns(['pairs', 'unit', 'mae', 'rival', 'mae_difference']),
    round(mae_difference - margin, 12) as difference_low,
    round(mae_difference + margin, 12) as difference_high,
    residual_sum / error_pairs as bias,
    sqrt(squared_sum / error_pairs) as rmse,
    columns(['baseline_pairs', 'persistence_mae', 'passthrough_mae']),
    rules_v1.clipped_skill(skill_unclipped) as skill,
    columns(['skill_unclipped', 'weight', 'interval_score', 'pinball', 'crps', 'brier']),
    covered_sum / interval_score_pairs as coverage,
    claimed_coverage_sum / interval_score_pairs as claimed_coverage,
    columns(['answered_pairs', 'possible_pairs', 'channel_share', 'answered_share', 'own_mae']),
    columns(['is_partial', 'is_common', 'matched_by', 'late_pairs', 'first_day', 'last_day']),
    lead_h_sum / pairs as mean_lead_h,
    (select coalesce(data_kind, 'real') from main.archive_info) as data_kind,
    coalesce(any_guidance_kind, 'none') as guidance_kind
from ranked
inner join rules_v1.channel_weights as weights on ranked.channel = weights.channel
left join differences
    on ranked.part is not distinct from differences.part
        and ranked.channel = differences.channel and ranked.label = differences.label
order by position, ranked.part, rank, ranked.label;

-- One row per label and channel, as of today's observations: what `surfcast verify` prints.
create view main.verification as
select
    * exclude (part, position),
    -- These two only complete the figures that a grade has. No ranking uses a weight.
    rules_v1.effective_weight(weight, sum(weight) over (partition by label)) as effective_weight,
    coalesce(rules_v2.is_implausible(skill, baseline_pairs), false) as is_implausible
from main.verification_by('channel')
inner join (select channel, position from rules_v1.channel_weights) using (channel)
order by position, rank, label;
