-- One row per spot, channel and observation that verifies an hour from one instant to another,
-- both included, under the released rules.
create macro main.truth_between(from_at, to_at) as table
select *
from rules_v1.truth_of(
    (select list(spot) from main.spots),
    -- A report may be half an hour from its hour, and its period and wind two hours further.
    rules_v1.hours_after(cast(from_at as timestamptz), -3),
    rules_v1.hours_after(cast(to_at as timestamptz), 3)
)
where valid_at between cast(from_at as timestamptz) and cast(to_at as timestamptz)
order by spot, valid_at, channel;
