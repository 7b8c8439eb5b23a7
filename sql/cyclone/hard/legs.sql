-- One row per scenario with a city, and leg of its forecast track. The centre follows each leg's
-- great circle at a steady speed. Hours count from the advisory.
create view cyclone.legs as
with ends as (
    select
        s.*,
        h.nm_per_radian,
        k.earth_radius_km,
        unnest(s.track[:-2]) as leaving,
        unnest(s.track[2:]) as reaching
    from cyclone.scenarios as s
    cross join cyclone.constants as k
    cross join cyclone.hard_constants as h
    where s.city is not null
)

select
    sample_id,
    task_type,
    city,
    leaving,
    reaching,
    leaving.hour - track[1].hour as from_h,
    reaching.hour - track[1].hour as to_h,
    track[-1].hour - track[1].hour as last_h,
    cyclone.bearing_deg(leaving.center, reaching.center) as heading_deg,
    nm_per_radian * cyclone.arc_radians(leaving.center, reaching.center) as leg_nm,
    [nm_per_radian * cyclone.arc_radians(p.center, city) for p in track] as ranges_nm,
    list_concat(
        ranges_nm,
        [earth_radius_km * cyclone.arc_radians(p.center, city) for p in track],
        [cyclone.bearing_deg(p.center, city) for p in track]
    ) as sightings,
    [
        city.lat, city.lon,
        leaving.center.lat, leaving.center.lon, reaching.center.lat, reaching.center.lon
    ] as givens
from ends;
