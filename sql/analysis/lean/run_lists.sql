-- One row per grade that has pairs: its backtest runs, as lean_grades keeps them.
create view main.run_lists as
select
    grade_id,
    md5(string_agg(spot || epoch_us(issue_time), ' ' order by spot, issue_time)) as runs_id,
    list(struct_pack(run_id, spot, issue_time, outcome) order by run_id) as runs
from main.grade_runs
where probe is null
group by grade_id;
