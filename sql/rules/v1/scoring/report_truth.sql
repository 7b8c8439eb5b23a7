-- One row per lifeguard report and channel, at the hour that it verifies.
create view rules_v1.report_truth as
select
    spot,
    rules_v1.nearest_hour(observed_at) as valid_at,
    'surf' as channel,
    low_ft as truth_low,
    high_ft as truth_high
from rules_v1.backtest_reports

union all

select spot, rules_v1.nearest_hour(observed_at), 'rating', rating, rating
from rules_v1.report_ratings
where issue_time is null;
