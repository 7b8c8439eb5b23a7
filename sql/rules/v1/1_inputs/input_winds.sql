-- One row per issue time of a backtest and wind record that is visible then.
create view rules_v1.input_winds as
select * from rules_v1.visible_winds(rules_v1.backtest_times());
