-- One row per issue time of a backtest, kind of guidance, point and hour of the window.
create view rules_v1.input_guidance as
select * from rules_v1.visible_guidance((select list(issue) from rules_v1.issue_times as issue));
