-- One row per spot of a backtest, channel and observation, at the hour that it verifies.
-- truth_between gives the same for any time, with no grade.
create view rules_v1.truth as
select *
from rules_v1.truth_of(rules_v1.backtest_spots(), rules_v1.history_start(), rules_v1.horizon_end());
