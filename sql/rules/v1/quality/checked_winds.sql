-- One row per wind record observed in a span, with its quality flag: null where it is good.
-- A flag looks only at records known earlier, so it cannot carry news across an issue time.
create macro rules_v1.checked_winds(from_at, to_at) as table
with records as (
    select
        *,
        (speed_ms, dir_deg) is not distinct from lag((speed_ms, dir_deg)) over earlier
        and rules_v1.hours_apart(observed_at, lag(observed_at) over earlier)
        <= rules_v1.stuck_gap_hours() as is_repeat
    from main.winds
    where observed_at <= to_at
        and observed_at >= rules_v1.hours_after(
            from_at, -rules_v1.stuck_after_hours() - rules_v1.stuck_gap_hours()
        )
    window earlier as (
        partition by station_id order by greatest(observed_at, available_at), observed_at
    )
),

spells as (
    select *, max(if(is_repeat, null, observed_at)) over earlier as unchanged_since
    from records
    window earlier as (
        partition by station_id order by greatest(observed_at, available_at), observed_at
        rows unbounded preceding
    )
)

select
    * exclude (is_repeat, unchanged_since),
    case
        when speed_ms not between 0 and 90 or dir_deg not between 0 and 360 then 'out_of_range'
        when observed_at >= rules_v1.hours_after(unchanged_since, rules_v1.stuck_after_hours())
            then 'stuck'
    end as flag
from spells
where observed_at >= from_at;
