-- One row per good lifeguard report at a backtest's spots and in its span.
create view rules_v1.backtest_reports as
select * from rules_v1.spot_reports(rules_v1.history_start(), rules_v1.horizon_end());
