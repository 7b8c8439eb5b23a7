-- One row per scenario of either closest approach task: when the centre is nearest the city, or
-- how near.
create view cyclone.closest_approach as
with sighted as (
    select
        l.*,
        h.nm_per_radian,
        cyclone.arc_radians(l.leaving.center, l.city) as arc,
        cyclone.bearing_deg(l.leaving.center, l.city) as bearing_deg
    from cyclone.legs as l cross join cyclone.hard_constants as h
    where l.task_type in ('closest_approach_time', 'closest_approach_distance') and l.leg_nm > 0
),

projected as (
    select
        *,
        nm_per_radian * cyclone.along_radians(arc, bearing_deg - heading_deg) as along_nm,
        along_nm / leg_nm as share,
        nm_per_radian * case
            when share <= 0 then arc
            when share >= 1 then cyclone.arc_radians(reaching.center, city)
            else abs(cyclone.across_radians(arc, bearing_deg - heading_deg))
        end as nearest_nm,
        from_h + share * (to_h - from_h) as nearest_h
    from sighted
),

nearest as (
    select
        *,
        task_type = 'closest_approach_time' as asks_time,
        lead(nearest_nm) over by_distance as runner_up_nm
    from projected
    window by_distance as (partition by sample_id order by nearest_nm)
    qualify row_number() over by_distance = 1
)

select
    sample_id,
    if(asks_time, nearest_h, nearest_nm) as true_number,
    if(asks_time, 'hours', 'nm') as unit,
    givens,
    list_concat(
        [arc * nm_per_radian, heading_deg, leg_nm, along_nm],
        [if(asks_time, nearest_nm, nearest_h)],
        [nm * kmh_per_kt for nm in [leg_nm, along_nm, nearest_nm]],
        sightings
    ) as intermediates,
    [0, if(asks_time, last_h, list_max(ranges_nm))] as plausible_range,
    -- Between two forecast points, with no other leg as near.
    share between 0.05 and 0.95 and runner_up_nm >= 1.01 * nearest_nm
    and nearest_h >= 5 and nearest_nm >= 20 as is_clear
from nearest cross join cyclone.constants;
