-- One row per backtest run, with its spot's stations. A recorded grade of a world has none, since
-- the archive's observations are not that world's.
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
where runs.probe is null and runs.grade_id not in (select grade_id from main.grade_worlds);
