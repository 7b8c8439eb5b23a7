-- One row per grade and backtest run that gave no valid forecast.
create view main.failed_runs as
select
    grade_id,
    grades.program,
    run_id,
    runs.spot,
    runs.issue_time,
    if(runs.outcome = 'ok', 'invalid_output', runs.outcome) as cause,
    coalesce(verdicts.schema_fault, verdicts.horizon_fault) as fault
from main.run_outcomes as runs
inner join main.grade_verdicts as verdicts using (grade_id, run_id)
inner join main.grade_records as grades using (grade_id)
where verdicts.failed;
