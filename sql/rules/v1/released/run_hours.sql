-- One row per run and lead: what the program printed, or nulls where a backtest run left it out.
-- A left join would say the same, but would hold a year's forecasts in memory to do so.
create view rules_v1.run_hours as
with printed as not materialized (
    select * from main.grade_forecasts
    where lead_h <= rules_v1.horizon_hours()
),

whole_runs as (
    select grade_id, run_id from printed
    group by grade_id, run_id
    having count(*) = rules_v1.horizon_hours()
)

select grade_id, run_id, lead_h, face_ft, hs_m, tp_s, dir_deg, rating
from printed

union all by name

select grade_id, run_id, cast(lead_h as integer) as lead_h
from rules_v1.backtest_runs
anti join whole_runs using (grade_id, run_id)
cross join generate_series(1, rules_v1.horizon_hours()) as leads (lead_h)
anti join printed using (grade_id, run_id, lead_h);
