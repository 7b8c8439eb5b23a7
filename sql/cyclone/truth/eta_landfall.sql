-- One row per eta_landfall scenario: great-circle distance over forward speed.
create view cyclone.eta_landfall as
with legs as (
    select
        s.*,
        k.kmh_per_kt,
        k.earth_radius_km * cyclone.arc_radians(s.center, s.city) as leg_km,
        s.speed_kt * k.kmh_per_kt as speed_kmh
    from cyclone.scenarios as s cross join cyclone.constants as k
    where s.task_type = 'eta_landfall' and s.speed_kt > 0
)

select
    sample_id,
    leg_km / speed_kmh as true_number,
    'hours' as unit,
    [center.lat, center.lon, city.lat, city.lon, speed_kt, kmh_per_kt] as givens,
    [leg_km, leg_km / kmh_per_kt, speed_kmh] as intermediates,
    [true_number / 3, true_number * 3] as plausible_range
from legs;
