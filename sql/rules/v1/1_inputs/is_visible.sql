-- The leakage cut: whether a program issued at a time may see an observation.
create macro rules_v1.is_visible(observed_at, available_at, issue_time) as
observed_at < issue_time
and observed_at >= rules_v1.hours_after(issue_time, -rules_v1.history_hours())
and available_at < issue_time;
