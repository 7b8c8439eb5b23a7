-- One row per buoy record observed in a span, with its quality flag: null where it is good.
create macro rules_v1.checked_buoys(from_at, to_at) as table
select
    * exclude (sensor, speed_ms, is_stuck),
    case
        when not rules_v1.is_possible_sea(hs_m, tp_s, dir_deg) then 'out_of_range'
        -- No sea is that calm: a buoy reports a fault as 0.00.
        when hs_m = 0 or tp_s = 0 then 'out_of_range'
        when is_stuck then 'stuck'
    end as flag
from rules_v1.sensor_records(from_at, to_at)
where sensor = 'buoy';
