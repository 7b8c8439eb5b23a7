-- One row per run and hour that it printed. A probe's group is the backtest run that it was made
-- from, and a backtest run that is repeated counts as ordinary.
create view rules_v3.probe_hours as
with runs as (
    select
        grade_id,
        run_id,
        coalesce(probe_group, run_id) as probe_group,
        bool_or(probe = 'repeat') over (partition by grade_id, coalesce(probe_group, run_id))
            as is_repeated,
        probe
    from main.grade_runs
)

select forecasts.*, coalesce(probe, if(is_repeated, 'ordinary', 'backtest')) as probe, probe_group
from main.grade_forecasts as forecasts
inner join runs using (grade_id, run_id);
