-- One row per table of forecasts and channel: the observations in its runs' horizons, those that
-- it forecast, and those that are scored. It is given offered_pairs as its pairs.
create view rules_v1.table_coverage as
select
    grade_id,
    channel,
    count(*) as possible_pairs,
    count(forecast) as answered_pairs,
    count(error) as pairs
from rules_v1.pairs
group by grade_id, channel;
