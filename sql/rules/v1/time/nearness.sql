-- A sort key that puts the instant nearest to a target first, and of two as near the earlier.
create macro rules_v1.nearness(instant, target) as
2 * abs(epoch_us(instant) - epoch_us(target)) + cast(instant > target as integer);
