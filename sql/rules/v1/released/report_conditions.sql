-- nearby_conditions, at a backtest's spots.
create macro rules_v1.report_conditions(from_at, to_at) as table
select * from rules_v1.nearby_conditions(rules_v1.backtest_spots(), from_at, to_at);
