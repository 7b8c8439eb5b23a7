-- One row per buoy or wind record observed in a span, and whether its sensor was stuck by then.
-- That looks only at records known earlier, so it cannot carry news across an issue time.
create macro rules_v1.sensor_records(from_at, to_at) as table
with records as (
    select 'buoy' as sensor, * from main.buoys
    union all by name
    select 'wind' as sensor, * from main.winds
),

repeats as (
    select
        *,
        hs_m is not distinct from lag(hs_m) over earlier
        and tp_s is not distinct from lag(tp_s) over earlier
        and speed_ms is not distinct from lag(speed_ms) over earlier
        and dir_deg is not distinct from lag(dir_deg) over earlier
        and rules_v1.hours_apart(observed_at, lag(observed_at) over earlier)
        <= rules_v1.stuck_gap_hours() as is_repeat
    from records
    where observed_at <= to_at
        and observed_at >= rules_v1.hours_after(
            from_at, -rules_v1.stuck_after_hours() - rules_v1.stuck_gap_hours()
        )
    window earlier as (
        partition by sensor, station_id order by greatest(observed_at, available_at), observed_at
    )
),

spells as (
    select *, max(if(is_repeat, null, observed_at)) over earlier as unchanged_since
    from repeats
    window earlier as (
        partition by sensor, station_id order by greatest(observed_at, available_at), observed_at
        rows unbounded preceding
    )
)

select
    * exclude (is_repeat, unchanged_since),
    observed_at >= rules_v1.hours_after(unchanged_since, rules_v1.stuck_after_hours()) as is_stuck
from spells
where observed_at >= from_at;
