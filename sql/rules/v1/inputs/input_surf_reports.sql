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
inner join (select distinct issue_time from rules_v1.issue_times) as issues
    on rules_v1.is_visible(reports.observed_at, reports.available_at, issues.issue_time)
where reports.flag is null;
