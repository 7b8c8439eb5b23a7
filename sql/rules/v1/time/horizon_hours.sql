-- How far ahead a program forecasts: 5 days.
create macro rules_v1.horizon_hours() as 120;
