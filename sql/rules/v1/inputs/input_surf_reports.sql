-- One row per issue time and lifeguard report that is visible then.
create view rules_v1.input_surf_reports as
select
    issues.issue_time,
    reports.spot,
    reports.observed_at,
    reports.available_at,
    reports.low_ft,
    reports.high_ft
from rules_v1.checked_surf_reports as reports
inner join rules_v1.issue_days as issues
    on rules_v1.utc_day(reports.observed_at) = issues.day
        and rules_v1.is_visible(reports.observed_at, reports.available_at, issues.issue_time)
where reports.flag is null;
