-- history_days, for a backtest.
create view rules_v1.issue_days as
select * from rules_v1.history_days(rules_v1.backtest_times());
