-- One row per issue time in a list and UTC day that its history touches. Joining on the day spares
-- comparing every record with every issue time.
create macro rules_v1.history_days(issue_times) as table
select issue_time, rules_v1.utc_day(rules_v1.hours_after(issue_time, -steps.hours)) as day
from (select distinct unnest(issue_times) as issue_time)
cross join generate_series(0, rules_v1.history_hours(), 24) as steps (hours);
