-- Skill before clipping: the share of a baseline's error that a program removes, and 0 against a
-- baseline with no error. Rounded, so that the order of a sum cannot show in a reward.
create macro rules_v1.skill_score(error_sum, baseline_error_sum) as
if(round(baseline_error_sum, 9) = 0, 0, round(1 - error_sum / baseline_error_sum, 12) + 0);
