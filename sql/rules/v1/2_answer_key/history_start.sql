-- The earliest instant that any backtest run sees. Bounding a table first keeps its joins small.
create macro rules_v1.history_start() as (
    select rules_v1.hours_after(min(issue_time), -rules_v1.history_hours())
    from main.grade_runs
    where probe is null
);
