-- The issue times that a backtest asks for, as a list.
create macro rules_v1.backtest_times() as (select list(issue_time) from rules_v1.issue_times);
