-- One row per recorded grade and task type, and one with a null type for the whole grade. Each
-- sample counts once, however many responses it got, so repeating an easy one gains nothing.
create view cyclone.grade_means as
with per_sample as (
    select
        grade_id,
        task_type,
        sample_id,
        avg(columns(* exclude (grade_id, response_id, sample_id, task_type)))
    from cyclone.scores
    group by grade_id, task_type, sample_id
)

select
    grade_id,
    task_type,
    count(*) as samples,
    round(avg(columns(* exclude (grade_id, sample_id, task_type))), 9)
from per_sample
group by grouping sets ((grade_id, task_type), (grade_id));
