-- The number of the UTC day that an instant falls in, counted from 1970.
create macro rules_v1.utc_day(instant) as epoch_us(instant) // 86400000000;
