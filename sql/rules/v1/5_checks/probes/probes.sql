-- One row per conformance probe, with what came back. The faces are null without a forecast.
create view rules_v1.probes as
with faces as (
    select grade_id, run_id, fsum(face_ft) / count(*) as mean_face_ft, max(face_ft) as max_face_ft
    from rules_v1.probe_hours
    group by grade_id, run_id
)

select
    grade_id,
    run_id,
    probe,
    probe_group,
    probe_step,
    probe_given as given,
    outcome,
    tried_socket,
    gave_forecast,
    schema_fault,
    horizon_fault,
    probe in ('no_observations', 'height', 'period', 'shadow', 'flat') as is_other_sea,
    outcome = 'exit' and coalesce(printed_hours, 0) = 0 as refused,
    case
        when gave_forecast then 'a forecast'
        when outcome = 'exit' and printed_hours > 0 then 'a forecast, though it ' || schema_fault
        else format('no forecast ({})', schema_fault)
    end as came_back,
    if(gave_forecast, mean_face_ft, null) as mean_face_ft,
    if(gave_forecast, max_face_ft, null) as max_face_ft
from main.grade_runs
inner join rules_v1.verdicts using (grade_id, run_id)
left join faces using (grade_id, run_id)
where probe is not null;
