-- One row per backtest run, with its spot's stations.
create view rules_v1.backtest_runs as
select
    runs.grade_id,
    runs.run_id,
    runs.spot,
    runs.issue_time,
    runs.guidance_kind,
    spots.shore_normal_deg,
    spots.buoy_id,
    spots.wind_station_id,
    spots.guidance_point_id
from main.grade_runs as runs
inner join main.spots on runs.spot = spots.spot
where runs.probe is null;
