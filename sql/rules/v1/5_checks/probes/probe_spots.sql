-- One row per spot, as the probes choose among them. One that faces north is also closed to every
-- swell within 60° of south. Rows that a user adds to the catalog are left out, so no probe moves.
create view rules_v1.probe_spots as
with packaged as (
    select id from main.packaged_catalog where catalog_table = 'spots'
),

watched as (
    select spot
    from main.spot_aliases
    where 'lifeguard ' || alias in (select id from main.packaged_catalog) and kind = 'lifeguard'
)

select
    spot,
    window_from_deg,
    window_to_deg,
    buoy_id,
    hindsight_buoy_id,
    wind_station_id,
    tide_station_id,
    guidance_point_id,
    spot in (select spot from watched) as has_lifeguards,
    (shore_normal_deg <= 45 or shore_normal_deg >= 315)
    and list_min(
        list_transform(
            generate_series(120, 240, 5), lambda dir_deg: (dir_deg - window_from_deg + 360) % 360
        )
    ) > (window_to_deg - window_from_deg + 360) % 360 as faces_north
from main.spots
inner join main.guidance_points on spots.guidance_point_id = guidance_points.point_id
where spot in (select id from packaged);
