-- A channel's skill as it is counted: from 0 to 1.
create macro rules_v1.clipped_skill(skill_unclipped) as rules_v1.clamp(skill_unclipped);
