-- One row per probe that hawaiian_scale looks at, with the first hour that breaks the scale.
create view rules_v1.hawaiian_findings as
with breaches as (
    select
        grade_id,
        run_id,
        arg_min(
            format('hawaiian_ft {} with face_ft {}', coalesce(hawaiian_ft, 'nan'), face_ft), lead_h
        ) as breach
    from rules_v1.probe_hours
    where hawaiian_ft is null
        or round(abs(hawaiian_ft - face_ft / 2) - greatest(0.25, 0.10 * face_ft / 2), 9) > 0
    group by grade_id, run_id
)

select
    'hawaiian_scale' as check_name,
    grade_id,
    run_id,
    given,
    gave_forecast and breach is null as passed,
    if(gave_forecast, coalesce(breach, 'half the face in every hour'), came_back) as came_back
from rules_v1.probes
left join breaches using (grade_id, run_id)
where probe = 'ordinary' or (is_other_sea and gave_forecast);
