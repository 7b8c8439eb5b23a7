-- good_reports, at a backtest's spots.
create macro rules_v1.spot_reports(from_at, to_at) as table
select * from rules_v1.good_reports(rules_v1.backtest_spots(), from_at, to_at);
