-- One row per backtest run and observation that it is scored on. What a program printed has no
-- say in which pairs there are.
create view rules_v1.truth_pairs as
with hours as (
    select runs.*, leads.lead_h, rules_v1.hours_after(runs.issue_time, leads.lead_h) as valid_at
    from rules_v1.backtest_runs as runs
    cross join generate_series(1, rules_v1.horizon_hours()) as leads (lead_h)
)

select hours.grade_id, hours.run_id, truth.channel, hours.lead_h, truth.truth_low, truth.truth_high
from hours
inner join rules_v1.truth on hours.spot = truth.spot and hours.valid_at = truth.valid_at;
