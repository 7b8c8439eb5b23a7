-- One row per check and run that it looks at: version 1's checks, and three more.
create view rules_v3.findings as
select * from rules_v3.findings
union all by name
select * from rules_v3.clock_findings
union all by name
select * from rules_v3.rating_findings
union all by name
select
    'reliable' as check_name,
    grade_id,
    run_id,
    given,
    not failed as passed,
    coalesce(schema_fault, horizon_fault, 'a valid forecast') as came_back
from rules_v3.backtest_verdicts;
