-- The rows of tides.parquet for an issue time, under the released rules.
create macro main.tides_at(t) as table
select * exclude (issue_time)
from rules_v1.visible_tides([cast(t as timestamptz)])
order by station_id, valid_at;
