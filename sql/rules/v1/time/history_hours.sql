-- How far back a program sees: 14 days.
create macro rules_v1.history_hours() as 336;
