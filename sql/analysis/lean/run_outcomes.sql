-- One row per grade, lean or not, and backtest run: how its process ended.
create view main.run_outcomes as
select grade_id, run_id, spot, issue_time, outcome
from main.grade_runs
where probe is null

union all

select grade_id, unnest(runs, recursive := true) from main.lean_grades;
