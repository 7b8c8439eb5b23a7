-- One row per scenario that verifies a forecast position: its error along or across the storm's
-- latest motion, or its skill against carrying on the motion from before the forecast.
create view cyclone.verifications as
with points as (
    select
        s.*,
        h.*,
        [p.center for p in s.track if p.hour = s.verified_hour][1] as forecast,
        [p.center for p in s.best_track if p.hour = s.verified_hour][1] as observed,
        [p.center for p in s.best_track if p.hour = s.verified_hour - h.motion_h][1] as earlier,
        [p.center for p in s.best_track if p.hour = -h.motion_h][1] as origin,
        [p.center for p in s.best_track if p.hour = 0][1] as initial
    from cyclone.scenarios as s cross join cyclone.hard_constants as h
    where s.task_type in ('along_track_error', 'cross_track_error', 'track_skill')
),

courses as (
    select
        *,
        cyclone.arc_radians(observed, forecast) as miss,
        cyclone.bearing_deg(observed, forecast) as miss_deg,
        -- The way that it was heading on arrival, which is not the way that it set out.
        (cyclone.bearing_deg(observed, earlier) + 180) % 360 as heading_deg,
        cyclone.arc_radians(origin, initial) as first_arc,
        cyclone.bearing_deg(origin, initial) as first_deg
    from points
),

extrapolated as (
    select
        *,
        cyclone.destination(origin, first_deg, first_arc * (1 + verified_hour / motion_h))
            as carried
    from courses
),

errors as (
    select
        *,
        task_type = 'track_skill' as asks_skill,
        nm_per_radian * miss as error_nm,
        nm_per_radian * cyclone.arc_radians(observed, carried) as baseline_nm,
        case task_type
            when 'along_track_error'
                then nm_per_radian * cyclone.along_radians(miss, miss_deg - heading_deg)
            when 'cross_track_error'
                then nm_per_radian * cyclone.across_radians(miss, miss_deg - heading_deg)
            else 100 * (1 - error_nm / baseline_nm)
        end as true_number
    from extrapolated
)

select
    sample_id,
    true_number,
    if(asks_skill, 'percent', 'nm') as unit,
    [forecast.lat, forecast.lon, observed.lat, observed.lon] as givens,
    list_concat(
        [error_nm, error_nm * kmh_per_kt],
        if(
            asks_skill,
            [baseline_nm, baseline_nm * kmh_per_kt, first_deg, nm_per_radian * first_arc],
            [heading_deg, miss_deg, (heading_deg + 180) % 360]
        )
    ) as intermediates,
    if(asks_skill, [-500, 100], [-2 * error_nm, 2 * error_nm]) as plausible_range,
    -- Near zero, or after little motion, a slip in the last digit would cost the answer.
    if(
        asks_skill,
        abs(true_number) between 25 and 200 and baseline_nm >= 5,
        abs(true_number) between greatest(15, 0.3 * error_nm) and 0.95 * error_nm
        and nm_per_radian * cyclone.arc_radians(earlier, observed) >= 40
    ) as is_clear
from errors cross join cyclone.constants;
