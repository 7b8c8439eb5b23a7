-- The initial great-circle bearing from one {lat, lon} point to another: 0 to 360, degrees true.
create macro cyclone.bearing_deg(a, b) as
(360 + degrees(atan2(
    sin(radians(b['lon'] - a['lon'])) * cos(radians(b['lat'])),
    cos(radians(a['lat'])) * sin(radians(b['lat']))
    - sin(radians(a['lat'])) * cos(radians(b['lat'])) * cos(radians(b['lon'] - a['lon']))
))) % 360;
