-- Skill before clipping, against one baseline's error sum or the best of four.
create macro rules_v2.skill_score
(error_sum, baseline_error_sum) as rules_v2.skill_score(error_sum, baseline_error_sum),
(error_sum, persistence, passthrough, climatology, recent) as
rules_v2.skill_score(error_sum, least(persistence, passthrough, climatology, recent));
