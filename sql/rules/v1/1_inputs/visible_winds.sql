-- One row per issue time in a list and wind record that is visible then.
create macro rules_v1.visible_winds(issue_times) as table
select
    issues.issue_time,
    winds.station_id,
    winds.observed_at,
    winds.available_at,
    winds.speed_ms,
    winds.dir_deg
from rules_v1.checked_winds(
    rules_v1.first_visible(issue_times), rules_v1.last_issued(issue_times)
) as winds
inner join rules_v1.history_days(issue_times) as issues
    on rules_v1.utc_day(winds.observed_at) = issues.day
        and rules_v1.is_visible(winds.observed_at, winds.available_at, issues.issue_time)
where winds.flag is null;
