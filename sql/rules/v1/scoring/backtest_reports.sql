-- One row per good lifeguard report at a backtest's spots and in its span.
create view rules_v1.backtest_reports as
select
    reports.spot,
    reports.observed_at,
    reports.available_at,
    reports.low_ft,
    reports.high_ft,
    (reports.low_ft + reports.high_ft) / 2 as midpoint_ft,
    spots.shore_normal_deg,
    spots.buoy_id,
    spots.wind_station_id
from rules_v1.checked_surf_reports as reports
inner join main.spots on reports.spot = spots.spot
where reports.flag is null
    and reports.observed_at between rules_v1.history_start() and rules_v1.horizon_end()
    and reports.spot in (select spot from rules_v1.backtest_runs);
