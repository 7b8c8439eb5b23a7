-- The rows of baseline_values, with what the program printed even if its run failed.
create view rules_v1.matches as
select
    grade_id,
    run_id,
    channel,
    lead_h,
    truth_low,
    truth_high,
    failed,
    rules_v1.channel_value(channel, face_ft, hs_m, tp_s, dir_deg, rating) as printed,
    persistence as latest,
    passthrough
from rules_v1.baseline_values
left join main.grade_forecasts using (grade_id, run_id, lead_h)
left join rules_v1.verdicts using (grade_id, run_id);
