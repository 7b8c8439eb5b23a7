-- One row per run, with what came back. The best backtest run is the ordinary one, which every
-- check takes as its control: a program that answers only probes passes none.
create view rules_v3.probes as
select * from rules_v3.probes

union all by name

select
    * exclude (failed),
    if(
        row_number() over (partition by grade_id order by failed, not gave_forecast, run_id) = 1,
        'ordinary',
        'backtest'
    ) as probe,
    run_id as probe_group,
    false as is_other_sea
from rules_v3.backtest_verdicts;
