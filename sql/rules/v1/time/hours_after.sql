-- An instant some whole hours later. Unlike an interval, it is fast and ignores the time zone.
create macro rules_v1.hours_after(instant, hours) as
make_timestamptz(epoch_us(instant) + cast(hours as bigint) * 3600000000);
