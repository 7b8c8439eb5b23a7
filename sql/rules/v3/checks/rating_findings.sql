-- One row for the ordinary run, and for each backtest run with a rating more than a step from any
-- that its face and period allow, between the worst wind and a calm.
create view rules_v3.rating_findings as
with hours as (
    select
        hours.*,
        rules_v3.rating(face_ft, rules_v3.score_in_wind(face_ft, tp_s, 0, k), k) as lowest,
        rules_v3.rating(face_ft, rules_v3.score_in_wind(face_ft, tp_s, 1, k), k) as highest
    from main.grade_forecasts as hours
    cross join rules_v3.rating_constants as k
),

breaches as (
    select
        grade_id,
        run_id,
        arg_min(
            format('rating {:g} with {:.1f} ft at {:.1f} s', rating, face_ft, tp_s), lead_h
        ) as breach
    from hours
    where rating < lowest - 1 or rating > highest + 1
    group by grade_id, run_id
)

select
    'rating_consistent' as check_name,
    grade_id,
    run_id,
    given,
    schema_fault is null and breach is null as passed,
    coalesce(breach, schema_fault, 'a rating that fits in every hour') as came_back
from rules_v3.probes
left join breaches using (grade_id, run_id)
where probe = 'ordinary' or (probe = 'backtest' and breach is not null);
