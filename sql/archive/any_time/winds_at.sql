-- The rows of winds.parquet for an issue time, under the released rules.
create macro main.winds_at(t) as table
select * exclude (issue_time)
from rules_v1.visible_winds([cast(t as timestamptz)])
order by station_id, observed_at;
