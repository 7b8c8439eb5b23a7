-- ratings_of, at a backtest's spots and issue times.
create macro rules_v1.rated_reports(from_at, to_at) as table
select *
from rules_v1.ratings_of(rules_v1.backtest_spots(), from_at, to_at, rules_v1.backtest_times());
