-- One row per buoy of a list of spots and hour, from the records in a span: for each value, the
-- nearest record within 30 min that has it.
create macro rules_v1.buoy_hours(slugs, from_at, to_at) as table
with candidates as (
    -- A record at half past is within reach of the next hour too.
    select
        buoys.*,
        rules_v1.hours_after(rules_v1.nearest_hour(buoys.observed_at), steps.hours) as valid_at
    from rules_v1.checked_buoys(from_at, to_at) as buoys
    cross join generate_series(0, 1) as steps (hours)
    where buoys.flag is null
        and buoys.station_id in (select buoy_id from main.spots where list_contains(slugs, spot))
)

-- arg_min passes over records that lack the value.
select
    station_id,
    valid_at,
    arg_min(hs_m, rules_v1.nearness(observed_at, valid_at)) as hs_m,
    arg_min(tp_s, rules_v1.nearness(observed_at, valid_at)) as tp_s,
    arg_min(dir_deg, rules_v1.nearness(observed_at, valid_at)) as dir_deg
from candidates
where rules_v1.hours_apart(observed_at, valid_at) <= 0.5
group by station_id, valid_at;
