-- What a channel earns. Under the bar it shrinks without reaching 0, so weak programs never tie,
-- and any forecast beats a closed gate.
create macro rules_v3.channel_credit(skill_unclipped) as
if(skill_unclipped >= 0, 0.1 + 0.9 * skill_unclipped, 0.1 / (1 - skill_unclipped));
