-- The {lat, lon} point that a great circle reaches, after an arc in radians on an initial bearing.
-- Its longitude may lie past 180.
create macro cyclone.destination(a, heading_deg, arc) as
{
    'lat': degrees(asin(
        sin(radians(a['lat'])) * cos(arc)
        + cos(radians(a['lat'])) * sin(arc) * cos(radians(heading_deg))
    )),
    'lon': a['lon'] + degrees(atan2(
        sin(arc) * sin(radians(heading_deg)),
        cos(radians(a['lat'])) * cos(arc)
        - sin(radians(a['lat'])) * sin(arc) * cos(radians(heading_deg))
    ))
};
