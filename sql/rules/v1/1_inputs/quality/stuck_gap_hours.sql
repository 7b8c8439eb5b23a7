-- A silence longer than this ends a spell of repeated values.
create macro rules_v1.stuck_gap_hours() as 3;
