-- One row per backtest run, channel and visible observation, with what passthrough gives for its
-- nearest hour.
create view rules_v3.past_misses as
with observations as (
    select
        runs.*,
        observed_at,
        unnest(['hs', 'tp', 'dir']) as channel,
        unnest([hs_m, tp_s, dir_deg]) as observed
    from rules_v3.backtest_runs as runs
    inner join rules_v3.input_buoys as buoys
        on runs.issue_time = buoys.issue_time and runs.buoy_id = buoys.station_id
    union all
    select runs.*, observed_at, 'surf', (low_ft + high_ft) / 2
    from rules_v3.backtest_runs as runs
    inner join rules_v3.input_surf_reports using (issue_time, spot)
),

guidance as (
    select *, rules_v3.shoaled_height_ft(hs_m, tp_s) as shoaled_ft
    from rules_v3.input_guidance
    where lead_h <= 0
)

select
    grade_id,
    run_id,
    channel,
    observed,
    rules_v3.channel_value(
        channel, rules_v3.refracted_face_ft(shoaled_ft), hs_m, tp_s, dir_deg, null
    ) as passthrough
from observations
inner join guidance
    on observations.issue_time = guidance.issue_time
        and observations.guidance_kind = guidance.guidance_kind
        and observations.guidance_point_id = guidance.point_id
        and rules_v3.nearest_hour(observed_at) = guidance.valid_at
where observed is not null;
