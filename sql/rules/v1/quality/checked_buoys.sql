-- One row per buoy record observed in a span, with its quality flag: null where it is good.
-- A flag looks only at records known earlier, so it cannot carry news across an issue time.
create macro rules_v1.checked_buoys(from_at, to_at) as table
with records as (
    select
        *,
        (hs_m, tp_s, dir_deg) is not distinct from lag((hs_m, tp_s, dir_deg)) over earlier
        and rules_v1.hours_apart(observed_at, lag(observed_at) over earlier)
        <= rules_v1.stuck_gap_hours() as is_repeat
    from main.buoys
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
        when not rules_v1.is_possible_sea(hs_m, tp_s, dir_deg) then 'out_of_range'
        -- No sea is that calm: a buoy reports a fault as 0.00.
        when hs_m = 0 or tp_s = 0 then 'out_of_range'
        when observed_at >= rules_v1.hours_after(unchanged_since, rules_v1.stuck_after_hours())
            then 'stuck'
    end as flag
from spells
where observed_at >= from_at;
