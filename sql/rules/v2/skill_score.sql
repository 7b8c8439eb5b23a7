-- Skill before clipping, against the best of four baselines. least passes over nulls, so for a
-- grade that has only the first two this is version 1's skill.
create macro rules_v2.skill_score(error_sum, persistence, passthrough, climatology, recent) as
rules_v1.skill_score(error_sum, least(persistence, passthrough, climatology, recent));
