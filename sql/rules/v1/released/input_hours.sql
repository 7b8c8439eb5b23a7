-- window_hours, for a backtest.
create view rules_v1.input_hours as
select * from rules_v1.window_hours((select list(issue) from rules_v1.issue_times as issue));
