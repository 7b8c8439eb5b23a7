-- One row per issue time of a backtest and tide prediction in its window.
create view rules_v1.input_tides as
select * from rules_v1.visible_tides(rules_v1.backtest_times());
