-- One row per issue time in a list and tide prediction in its window. Tides are known years ahead.
create macro rules_v1.visible_tides(issue_times) as table
select issues.issue_time, tides.station_id, tides.valid_at, tides.height_m
from main.tides
inner join (select distinct unnest(issue_times) as issue_time) as issues
    on tides.valid_at >= rules_v1.hours_after(issues.issue_time, -rules_v1.history_hours())
        and tides.valid_at <= rules_v1.hours_after(issues.issue_time, rules_v1.horizon_hours())
where tides.valid_at between rules_v1.first_visible(issue_times)
    and rules_v1.hours_after(rules_v1.last_issued(issue_times), rules_v1.horizon_hours());
