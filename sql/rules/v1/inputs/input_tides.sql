-- One row per issue time and tide prediction in its window. Tides are known years ahead.
create view rules_v1.input_tides as
select issues.issue_time, tides.station_id, tides.valid_at, tides.height_m
from main.tides
inner join (select distinct issue_time from rules_v1.issue_times) as issues
    on tides.valid_at >= rules_v1.hours_after(issues.issue_time, -rules_v1.history_hours())
        and tides.valid_at <= rules_v1.hours_after(issues.issue_time, rules_v1.horizon_hours())
where tides.valid_at between rules_v1.history_start() and rules_v1.horizon_end();
