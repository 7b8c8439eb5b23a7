-- One row per wind record observed in a span, with its quality flag: null where it is good.
create macro rules_v1.checked_winds(from_at, to_at) as table
select
    station_id,
    observed_at,
    available_at,
    speed_ms,
    dir_deg,
    source,
    case
        when speed_ms not between 0 and 90 or dir_deg not between 0 and 360 then 'out_of_range'
        when is_stuck then 'stuck'
    end as flag
from rules_v1.sensor_records(from_at, to_at)
where sensor = 'wind';
