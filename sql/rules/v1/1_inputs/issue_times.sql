-- One row per issue time and kind of guidance that a backtest asks for.
create view rules_v1.issue_times as
select distinct issue_time, guidance_kind
from main.grade_runs
where probe is null;
