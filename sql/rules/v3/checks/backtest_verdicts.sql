-- One row per backtest run, in the words that findings use.
create view rules_v3.backtest_verdicts as
select
    verdicts.*,
    runs.outcome,
    runs.tried_socket,
    format('the backtest run at {}', runs.spot) as given,
    if(gave_forecast, 'a forecast', format('no forecast ({})', schema_fault)) as came_back
from main.grade_runs as runs
inner join rules_v3.verdicts using (grade_id, run_id)
where runs.probe is null;
