-- One row per clock probe: whether its faces are nearly those of the backtest run that it was made
-- from. The sea does not know the hour, though a program might know when lifeguards look.
create view rules_v3.clock_findings as
with gaps as (
    select
        moved.grade_id,
        moved.run_id,
        fsum(abs(moved.face_ft - origin.face_ft)) / count(*) as gap_ft,
        fsum(least(moved.face_ft, origin.face_ft)) / count(*) as lower_ft
    from rules_v3.probe_hours as moved
    inner join main.grade_forecasts as origin
        on moved.grade_id = origin.grade_id
            and moved.probe_group = origin.run_id
            and moved.lead_h = origin.lead_h
    semi join (select * from rules_v3.verdicts where gave_forecast) as valid
        on origin.grade_id = valid.grade_id and origin.run_id = valid.run_id
    where moved.probe = 'clock'
    group by moved.grade_id, moved.run_id
)

select
    'clock' as check_name,
    grade_id,
    run_id,
    given,
    (gave_forecast and round(gap_ft - greatest(0.05, 0.05 * lower_ft), 9) <= 0) is true as passed,
    case
        when not gave_forecast then came_back
        when gap_ft is null then 'a forecast, but none from the backtest run itself'
        else format('faces that differ by {:.2f} ft on average', gap_ft)
    end as came_back
from rules_v3.probes
left join gaps using (grade_id, run_id)
where probe = 'clock';
