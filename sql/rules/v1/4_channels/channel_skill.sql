-- A channel's skill before clipping: against the best in a list of the baselines' error sums.
create macro rules_v1.channel_skill(error_sum, baseline_error_sums) as
rules_v1.skill_score(error_sum, list_min(baseline_error_sums));
