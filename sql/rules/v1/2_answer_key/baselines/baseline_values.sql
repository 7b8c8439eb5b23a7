-- One row per backtest run and observation in its horizon, with a column for each baseline: its
-- forecast, or null where it has nothing to go on. To add a baseline, add a column to this.
create view rules_v1.baseline_values as
with runs as materialized (
    select *
    from rules_v1.backtest_runs
    inner join rules_v1.persistence using (grade_id, run_id)
)

select
    grade_id,
    run_id,
    sea.spot,
    buoy_id,
    issue_time,
    sea.valid_at,
    channel,
    lead_h,
    truth_low,
    truth_high,
    rules_v1.channel_value(channel, runs.face_ft, runs.hs_m, runs.tp_s, runs.dir_deg, runs.rating)
        as persistence,
    rules_v1.channel_value(channel, sea.face_ft, sea.hs_m, sea.tp_s, sea.dir_deg, sea.rating)
        as passthrough
from rules_v1.passthrough as sea
inner join runs using (grade_id, run_id)
inner join rules_v1.truth on sea.spot = truth.spot and sea.valid_at = truth.valid_at;
