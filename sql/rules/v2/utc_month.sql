-- The calendar month of an instant in UTC, 1 to 12, whatever the session's time zone.
create macro rules_v2.utc_month(instant) as month(make_timestamp(epoch_us(instant)));
