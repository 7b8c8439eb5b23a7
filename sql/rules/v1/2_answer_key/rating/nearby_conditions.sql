-- One row per lifeguard report at a list of spots in a span, and record within 2 h of it: a period
-- from the spot's buoy, or a wind from its wind station.
create macro rules_v1.nearby_conditions(slugs, from_at, to_at) as table
with records as (
    select station_id, observed_at, available_at, tp_s, null as wind
    from rules_v1.checked_buoys(from_at, to_at)
    where flag is null and tp_s is not null
    union all
    select station_id, observed_at, available_at, null as tp_s, [speed_ms, dir_deg] as wind
    from rules_v1.checked_winds(from_at, to_at)
    where flag is null and speed_ms is not null
),

searches as (
    select
        reports.*,
        unnest([reports.buoy_id, reports.wind_station_id]) as station_id,
        unnest([false, true]) as wants_wind,
        rules_v1.hours_after(rules_v1.nearest_hour(reports.observed_at), steps.hours) as near_hour
    from rules_v1.good_reports(slugs, from_at, to_at) as reports
    cross join generate_series(-2, 2) as steps (hours)
)

select
    searches.spot,
    searches.observed_at,
    searches.available_at,
    searches.midpoint_ft,
    searches.shore_normal_deg,
    records.observed_at as record_observed_at,
    records.available_at as record_available_at,
    records.tp_s,
    records.wind
from searches
inner join records
    on searches.station_id = records.station_id
        and searches.wants_wind = (records.wind is not null)
        and searches.near_hour = rules_v1.nearest_hour(records.observed_at)
where rules_v1.hours_apart(records.observed_at, searches.observed_at) <= 2;
