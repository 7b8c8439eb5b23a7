-- One row per issue time in a list and lifeguard report that is visible then.
create macro rules_v1.visible_surf_reports(issue_times) as table
select
    issues.issue_time,
    reports.spot,
    reports.observed_at,
    reports.available_at,
    reports.low_ft,
    reports.high_ft
from rules_v1.checked_surf_reports as reports
inner join rules_v1.history_days(issue_times) as issues
    on rules_v1.utc_day(reports.observed_at) = issues.day
        and rules_v1.is_visible(reports.observed_at, reports.available_at, issues.issue_time)
where reports.flag is null;
