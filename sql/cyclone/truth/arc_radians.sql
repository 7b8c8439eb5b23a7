-- The angle between two {lat, lon} points at the centre of a sphere, by the haversine formula.
create macro cyclone.arc_radians(a, b) as
2 * asin(least(1, sqrt(
    pow(sin(radians(b['lat'] - a['lat']) / 2), 2)
    + cos(radians(a['lat'])) * cos(radians(b['lat']))
    * pow(sin(radians(b['lon'] - a['lon']) / 2), 2)
)));
