-- The baselines that cannot be had with no guidance: version 2's, and corrected.
create macro rules_v3.guided_baselines() as list_append(rules_v3.guided_baselines(), 'corrected');
