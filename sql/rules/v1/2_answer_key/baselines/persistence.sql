-- One row per backtest run: the latest visible value of each field, or null where there is none.
create view rules_v1.persistence as
with buoys as (
    -- arg_max passes over records that lack the value.
    select
        issue_time,
        station_id,
        arg_max(hs_m, observed_at) as hs_m,
        arg_max(tp_s, observed_at) as tp_s,
        arg_max(dir_deg, observed_at) as dir_deg
    from rules_v1.input_buoys
    group by issue_time, station_id
),

reports as (
    select issue_time, spot, arg_max((low_ft + high_ft) / 2, observed_at) as face_ft
    from rules_v1.input_surf_reports
    group by issue_time, spot
),

ratings as (
    select issue_time, spot, arg_max(rating, observed_at) as rating
    from rules_v1.report_ratings
    group by issue_time, spot
)

select
    runs.grade_id,
    runs.run_id,
    reports.face_ft,
    buoys.hs_m,
    buoys.tp_s,
    buoys.dir_deg,
    ratings.rating
from rules_v1.backtest_runs as runs
left join buoys on runs.issue_time = buoys.issue_time and runs.buoy_id = buoys.station_id
left join reports on runs.issue_time = reports.issue_time and runs.spot = reports.spot
left join ratings on runs.issue_time = ratings.issue_time and runs.spot = ratings.spot;
