-- One row per probe and check of how the face answers to the sea: height_monotonic,
-- period_monotonic, shadowing and flat. A probe is compared with the step before it in its group.
create view rules_v1.physics_findings as
with steps as (
    select
        *,
        lag(mean_face_ft) over (
            partition by grade_id, probe, probe_group order by probe_step
        ) as previous_face_ft
    from rules_v1.probes
    where probe in ('height', 'period', 'shadow', 'flat')
)

select
    case probe
        when 'shadow' then 'shadowing'
        when 'flat' then 'flat'
        else probe || '_monotonic'
    end as check_name,
    grade_id,
    run_id,
    given,
    -- Rounded, so that a rise of exactly 5% is not lost to binary fractions.
    case
        when probe = 'flat' then max_face_ft <= 1
        when probe = 'shadow' and probe_step = 1 then round(mean_face_ft, 9) > 1
        when probe = 'shadow' then round(mean_face_ft - 0.35 * previous_face_ft, 9) < 0
        when probe_step = 1 then gave_forecast
        else mean_face_ft > previous_face_ft
            and round(mean_face_ft - 1.05 * previous_face_ft, 9) >= 0
    end is true as passed,
    case
        when not gave_forecast then came_back
        when probe = 'flat' then format('a face of up to {:.2f} ft', max_face_ft)
        when previous_face_ft is null then format('a mean face of {:.2f} ft', mean_face_ft)
        else format('a mean face of {:.2f} ft, then {:.2f} ft', previous_face_ft, mean_face_ft)
    end as came_back
from steps;
