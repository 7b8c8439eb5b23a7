-- One row per issue time, kind of guidance and hour of its window, history included.
create view rules_v1.input_hours as
select
    issues.issue_time,
    issues.guidance_kind,
    leads.lead_h,
    rules_v1.hours_after(issues.issue_time, leads.lead_h) as valid_at
from rules_v1.issue_times as issues
cross join generate_series(-rules_v1.history_hours(), rules_v1.horizon_hours()) as leads (lead_h);
