-- buoy_hours, for a backtest.
create view rules_v1.buoy_truth as
select *
from rules_v1.buoy_hours(
    rules_v1.backtest_spots(), rules_v1.history_start(), rules_v1.horizon_end()
);
