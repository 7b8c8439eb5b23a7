-- How far along a great circle the foot of a point lies. The point is an arc away, on a bearing
-- that is turn_deg to the right of the circle's.
create macro cyclone.along_radians(arc, turn_deg) as
atan2(sin(arc) * cos(radians(turn_deg)), cos(arc));
