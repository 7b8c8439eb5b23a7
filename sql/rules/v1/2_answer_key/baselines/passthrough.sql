-- One row per backtest run and lead: the guidance untouched, a face from it with no regard to
-- direction or site, and the rating of that face in the last visible wind, or in calm.
create view rules_v1.passthrough as
-- Materialized, so that its rows are shared out between threads.
with runs as materialized (select * from rules_v1.run_winds)

select
    runs.grade_id,
    runs.run_id,
    runs.spot,
    cast(leads.lead_h as integer) as lead_h,
    rules_v1.hours_after(runs.issue_time, leads.lead_h) as valid_at,
    guidance.face_ft,
    guidance.hs_m,
    guidance.tp_s,
    guidance.dir_deg,
    rules_v1.passthrough_rating(guidance, runs, k) as rating
from runs
cross join generate_series(1, rules_v1.horizon_hours()) as leads (lead_h)
left join rules_v1.guidance_ahead as guidance
    using (issue_time, guidance_kind, guidance_point_id, lead_h)
cross join rules_v1.rating_constants as k;
