-- One row per spot, with the columns that a program is given.
create view rules_v1.input_spots as
select
    spot,
    name,
    island,
    lat,
    lon,
    shore_normal_deg,
    window_from_deg,
    window_to_deg,
    buoy_id,
    wind_station_id,
    tide_station_id,
    guidance_point_id
from main.spots;
