-- One row per repeated probe, compared with the ordinary run of its group. Values count as equal
-- within 1e-9, since a sum over threads can differ in its last bits.
create view rules_v1.determinism_findings as
with hours as (
    select
        grade_id,
        probe_group,
        lead_h,
        valid_at,
        unnest([1, 2, 3, 4, 5, 6]) as field,
        unnest([face_ft, hawaiian_ft, hs_m, tp_s, dir_deg, rating]) as printed
    from rules_v1.probe_hours
    where probe in ('ordinary', 'repeat')
),

differences as (
    select grade_id, probe_group, lead_h
    from hours
    group by grade_id, probe_group, lead_h, valid_at, field
    having count(*) <> 2
        or count(printed) = 1
        or (max(printed) <> min(printed) and max(printed) - min(printed) > 1e-9)
),

differing as (
    select grade_id, probe_group, count(distinct lead_h) as hours
    from differences
    group by grade_id, probe_group
)

select
    'determinism' as check_name,
    grade_id,
    run_id,
    given,
    gave_forecast and differing.hours is null as passed,
    case
        when not gave_forecast then came_back
        when differing.hours is null then 'the same forecast'
        else format('a forecast that differs in {} hours', differing.hours)
    end as came_back
from rules_v1.probes
left join differing using (grade_id, probe_group)
where probe = 'repeat';
