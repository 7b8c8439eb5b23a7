-- One row per issue time and UTC day that its history touches. Joining on the day spares comparing
-- every record with every issue time.
create view rules_v1.issue_days as
select distinct issue_time, rules_v1.utc_day(rules_v1.hours_after(issue_time, -steps.hours)) as day
from rules_v1.issue_times
cross join generate_series(0, rules_v1.history_hours(), 24) as steps (hours);
