-- The latest instant that can bear on a backtest: its last hour, and the 3 h in which a record
-- may still be the nearest one to that hour's lifeguard report.
create macro rules_v1.horizon_end() as (
    select rules_v1.hours_after(max(issue_time), rules_v1.horizon_hours() + 3)
    from main.grade_runs
    where probe is null
);
