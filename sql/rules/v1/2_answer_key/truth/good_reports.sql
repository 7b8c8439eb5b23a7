-- One row per good lifeguard report at a list of spots, observed in a span.
create macro rules_v1.good_reports(slugs, from_at, to_at) as table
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
    and reports.observed_at between from_at and to_at
    and list_contains(slugs, spots.spot);
