-- One row per issue time of a backtest and lifeguard report that is visible then.
create view rules_v1.input_surf_reports as
select * from rules_v1.visible_surf_reports(rules_v1.backtest_times());
