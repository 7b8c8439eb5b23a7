-- One row per wind_field_impact scenario: the city's distance against its quadrant's radius.
create view cyclone.wind_field_impact as
with sighted as (
    select
        s.*,
        k.earth_radius_km * cyclone.arc_radians(s.center, s.city) as range_km,
        range_km / k.kmh_per_kt as range_nm,
        cyclone.bearing_deg(s.center, s.city) as bearing_deg,
        s.radii_nm[1 + floor(bearing_deg / 90)::integer] as radius_nm
    from cyclone.scenarios as s cross join cyclone.constants as k
    where s.task_type = 'wind_field_impact'
)

select
    sample_id,
    if(range_nm <= radius_nm, 'inside', 'outside') as true_label,
    list_concat([center.lat, center.lon, city.lat, city.lon], radii_nm) as givens,
    [range_nm, range_km, bearing_deg] as intermediates,
    -- Careful work by hand must not land on the other side of either boundary.
    bearing_deg % 90 between 2 and 88
    and abs(range_nm - radius_nm) >= greatest(1, 0.02 * radius_nm) as is_clear
from sighted;
