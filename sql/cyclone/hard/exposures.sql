-- One row per scenario about the onset of winds, and tenth of an hour: where the city is from the
-- centre, and how far inside the radius of its quadrant. Radii and wind change evenly along a leg.
create view cyclone.exposures as
with ticks as (
    select
        *,
        unnest(range((10 * from_h)::bigint, (10 * to_h)::bigint)) as tick
    from cyclone.legs
    where task_type in ('wind_onset', 'watch_or_warning')
),

placed as (
    select
        t.*,
        h.nm_per_radian,
        (t.tick / 10 - t.from_h) / (t.to_h - t.from_h) as share,
        cyclone.destination(t.leaving.center, t.heading_deg, share * t.leg_nm / h.nm_per_radian)
            as center
    from ticks as t cross join cyclone.hard_constants as h
),

sighted as (
    select
        sample_id,
        tick,
        nm_per_radian * cyclone.arc_radians(center, city) as range_nm,
        cyclone.bearing_deg(center, city) as bearing_deg,
        (1 - share) * leaving.wind_kt + share * reaching.wind_kt as wind_kt,
        [
            (1 - share) * leaving.radii_nm[q] + share * reaching.radii_nm[q] for q in [1, 2, 3, 4]
        ] as radii_nm
    from placed
)

select
    * exclude (radii_nm),
    1 + floor(bearing_deg / 90)::integer as quadrant,
    radii_nm[quadrant] - range_nm as margin_nm,
    -- What someone whose bearing was 2 degrees out might find.
    greatest(
        radii_nm[1 + floor((bearing_deg + 2) % 360 / 90)::integer],
        radii_nm[1 + floor((bearing_deg + 358) % 360 / 90)::integer]
    ) - range_nm as widest_margin_nm
from sighted;
