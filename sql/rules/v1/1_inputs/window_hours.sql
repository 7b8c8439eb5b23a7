-- One row per issue in a list, which is an issue time with a kind of guidance, and hour of its
-- window, history included.
create macro rules_v1.window_hours(issues) as table
select
    issue.issue_time,
    issue.guidance_kind,
    leads.lead_h,
    rules_v1.hours_after(issue.issue_time, leads.lead_h) as valid_at
from (select unnest(issues) as issue)
cross join generate_series(-rules_v1.history_hours(), rules_v1.horizon_hours()) as leads (lead_h);
