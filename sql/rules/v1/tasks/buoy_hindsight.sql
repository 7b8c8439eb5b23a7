-- One row per guidance point and hour: the nearest record of the point's offshore buoy, within
-- 3 h, that has height, period and direction. `surfcast hindsight` stores these as guidance.
create view rules_v1.buoy_hindsight as
with records as (
    select *
    from rules_v1.checked_buoys(make_timestamptz(0), cast('infinity' as timestamptz))
    where flag is null and hs_m is not null and tp_s is not null and dir_deg is not null
        and station_id in (select hindsight_buoy_id from main.guidance_points)
),

candidates as (
    select
        records.*,
        rules_v1.hours_after(rules_v1.nearest_hour(records.observed_at), steps.hours) as valid_at
    from records
    cross join generate_series(-3, 3) as steps (hours)
),

nearest as (
    select station_id, valid_at, hs_m, tp_s, dir_deg
    from candidates
    where rules_v1.hours_apart(observed_at, valid_at) <= 3
    qualify row_number() over (
        partition by station_id, valid_at order by rules_v1.nearness(observed_at, valid_at)
    ) = 1
)

select points.point_id, nearest.*
from nearest
inner join main.guidance_points as points on nearest.station_id = points.hindsight_buoy_id;
