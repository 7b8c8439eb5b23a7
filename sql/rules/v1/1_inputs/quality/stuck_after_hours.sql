-- A sensor is stuck once it has repeated the same values for this long.
create macro rules_v1.stuck_after_hours() as 24;
