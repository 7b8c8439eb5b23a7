-- One row per probe that hawaiian_scale looks at.
create view rules_v1.hawaiian_findings as
select
    'hawaiian_scale' as check_name,
    grade_id,
    run_id,
    given,
    gave_forecast and breach is null as passed,
    if(gave_forecast, coalesce(breach, 'half the face in every hour'), came_back) as came_back
from rules_v1.probes
left join rules_v1.hawaiian_breaches using (grade_id, run_id)
where probe = 'ordinary' or (is_other_sea and gave_forecast);
