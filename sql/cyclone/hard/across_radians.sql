-- How far to the right of a great circle a point lies. The arguments are those of along_radians.
create macro cyclone.across_radians(arc, turn_deg) as
asin(sin(arc) * sin(radians(turn_deg)));
