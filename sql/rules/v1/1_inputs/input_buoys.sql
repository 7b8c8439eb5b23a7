-- One row per issue time of a backtest and buoy record that is visible then.
create view rules_v1.input_buoys as
select * from rules_v1.visible_buoys(rules_v1.backtest_times());
