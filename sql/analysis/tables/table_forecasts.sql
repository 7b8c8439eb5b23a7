-- One row per hour of a table of forecasts that is within the horizon, as a row of grade_forecasts.
create view main.table_forecasts as
select
    grade_id,
    run_id,
    lead_h,
    valid_at,
    face_ft,
    face_ft / 2 as hawaiian_ft,
    hs_m,
    tp_s,
    dir_deg,
    rating
from main.table_hours
inner join main.table_runs using (spot, issue_time)
where lead_h between 1 and rules_v1.horizon_hours();
