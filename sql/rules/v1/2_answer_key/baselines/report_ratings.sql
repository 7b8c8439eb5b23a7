-- One row per lifeguard report in a backtest's span and viewpoint, with its rating. A null
-- issue_time is the truth; any other uses only what was visible then.
create view rules_v1.report_ratings as
select *
from rules_v1.ratings_of(
    rules_v1.backtest_spots(),
    rules_v1.history_start(),
    rules_v1.horizon_end(),
    rules_v1.backtest_times()
);
