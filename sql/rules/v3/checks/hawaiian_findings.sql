-- One row per probe that hawaiian_scale looks at, and per backtest run that breaks the scale.
create view rules_v3.hawaiian_findings as
select * from rules_v3.hawaiian_findings

union all

select 'hawaiian_scale', grade_id, run_id, given, false, breach
from rules_v3.probes
inner join rules_v3.hawaiian_breaches using (grade_id, run_id)
where probe = 'backtest' and gave_forecast;
