-- One row per truth pair: version 1's, with two more baselines, which take passthrough's value
-- where they have nothing to go on. A failed run is charged the worst of the four errors.
create view rules_v2.pairs as
with placed as (
    select
        pairs.*,
        runs.issue_time,
        rules_v2.site(pairs.channel, runs.spot, runs.buoy_id) as site,
        rules_v2.utc_month(rules_v1.hours_after(runs.issue_time, pairs.lead_h)) as month
    from rules_v1.pairs
    inner join rules_v1.backtest_runs as runs using (grade_id, run_id)
),

baselines as (
    select
        placed.* exclude (issue_time, site, month),
        coalesce(normals.climatology, passthrough) as climatology,
        coalesce(rules_v2.recent(channel, persistence, middle, lead_h), passthrough) as recent
    from placed
    left join rules_v2.climatology as normals using (channel, site, month)
    left join rules_v2.recent_middles using (issue_time, channel, site)
),

baseline_errors as (
    select
        *,
        rules_v1.pair_error(channel, climatology, truth_low, truth_high) as climatology_error,
        rules_v1.pair_error(channel, recent, truth_low, truth_high) as recent_error
    from baselines
)

select
    * exclude (error),
    -- A null error must stay null, for channel_sums to refuse.
    if(
        forecast is null and error is not null,
        greatest(error, climatology_error, recent_error),
        error
    ) as error
from baseline_errors;
