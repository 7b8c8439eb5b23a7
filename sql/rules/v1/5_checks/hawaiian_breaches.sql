-- One row per run in probe_hours that breaks the Hawaiian scale, with the first hour that does.
create view rules_v1.hawaiian_breaches as
select
    grade_id,
    run_id,
    arg_min(
        format('hawaiian_ft {} with face_ft {}', coalesce(hawaiian_ft, 'nan'), face_ft), lead_h
    ) as breach
from rules_v1.probe_hours
where hawaiian_ft is null
    or round(abs(hawaiian_ft - face_ft / 2) - greatest(0.25, 0.10 * face_ft / 2), 9) > 0
group by grade_id, run_id;
