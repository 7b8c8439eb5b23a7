-- The whole hour nearest to an instant. Half past goes to the earlier hour.
create macro rules_v1.nearest_hour(instant) as
make_timestamptz((epoch_us(instant) + 1799999999) // 3600000000 * 3600000000);
