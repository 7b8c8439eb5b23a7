-- The baselines that cannot be had with no guidance.
create macro rules_v1.guided_baselines() as ['passthrough'];
