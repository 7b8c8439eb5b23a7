-- One row per spot and hour in a span with a good record from its buoy or a lifeguard report.
create macro rules_v1.observed_hours(from_at, to_at) as table
with buoy_hours as (
    select distinct station_id, rules_v1.nearest_hour(observed_at) as valid_at
    from rules_v1.checked_buoys(from_at, to_at)
    where flag is null and coalesce(hs_m, tp_s, dir_deg) is not null
),

observations as (
    select spots.spot, buoy_hours.valid_at, false as is_report
    from buoy_hours
    inner join main.spots on buoy_hours.station_id = spots.buoy_id
    union all
    select spot, rules_v1.nearest_hour(observed_at) as valid_at, true as is_report
    from rules_v1.checked_surf_reports
    where flag is null and observed_at between from_at and to_at
)

select spot, valid_at, bool_or(is_report) as has_report
from observations
group by spot, valid_at;
