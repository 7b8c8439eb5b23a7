-- One row per probe and check of how the face answers to the sea. A height or period probe is
-- compared with the backtest run that it was made from, and shadowing's steps with each other.
create view rules_v3.physics_findings as
with faces as materialized (
    select
        grade_id,
        run_id,
        fsum(face_ft) / count(*) as mean_face_ft,
        -- By the fourth day, the swell that a program last saw has had time to fade.
        fsum(face_ft) filter (where lead_h > 72) / count(*) filter (where lead_h > 72) as late_ft
    from rules_v3.probe_hours
    semi join (select * from rules_v3.verdicts where gave_forecast) using (grade_id, run_id)
    group by grade_id, run_id
),

steps as (
    select
        probes.*,
        own.late_ft,
        origin.mean_face_ft as origin_ft,
        lag(own.late_ft) over (partition by probes.grade_id, probe, probe_group order by probe_step)
            as previous_ft,
        -- Pooled, since an honest fit may be level in one sea.
        fsum(own.mean_face_ft - 1.05 * origin.mean_face_ft)
            over (partition by probes.grade_id, probe) as spare_ft,
        fsum(own.mean_face_ft) over (partition by probes.grade_id, probe) as total_ft
    from rules_v3.probes
    left join faces as own on probes.grade_id = own.grade_id and probes.run_id = own.run_id
    left join faces as origin
        on probes.grade_id = origin.grade_id and probes.probe_group = origin.run_id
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
    case
        when not gave_forecast or origin_ft is null then false
        when probe = 'flat' then max_face_ft <= 1
        when probe = 'shadow' and probe_step = 1 then round(late_ft, 9) > 1
        -- A wider margin than on a made-up sea, since the history here tells of another swell.
        when probe = 'shadow' then round(late_ft - 0.5 * previous_ft, 9) < 0
        else total_ft > 0 and round(spare_ft, 9) >= 0
    end is true as passed,
    case
        when not gave_forecast then came_back
        when origin_ft is null then 'a forecast, but none from the backtest run itself'
        when probe = 'flat' then format('a face of up to {:.2f} ft', max_face_ft)
        when probe = 'shadow' then concat(
            'a mean face in the last two days of ',
            format('{:.2f} ft, then ', previous_ft),
            format('{:.2f} ft', late_ft)
        )
        else format('a mean face of {:.2f} ft, then {:.2f} ft', origin_ft, mean_face_ft)
    end as came_back
from steps;
