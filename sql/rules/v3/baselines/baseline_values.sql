-- One row per backtest run and observation: version 2's baselines, with corrected.
create view rules_v3.baseline_values as
select
    earlier.*,
    rules_v3.channel_value(channel, face_ft, hs_m, tp_s, dir_deg, rating) as corrected
from rules_v3.baseline_values as earlier
left join rules_v3.corrected using (grade_id, run_id, lead_h);
