-- An instant some hours later. Unlike interval arithmetic, it is fast and ignores the time zone.
create macro rules_v1.hours_after(instant, hours) as
make_timestamptz(epoch_us(instant) + cast(hours * 3600000000 as bigint));
