-- The time between two instants in hours, whichever comes first.
create macro rules_v1.hours_apart(one_instant, other_instant) as
abs(epoch_us(one_instant) - epoch_us(other_instant)) / 3600000000;
