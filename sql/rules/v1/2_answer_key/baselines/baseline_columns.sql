-- The baselines' names with a suffix, such as '_error', to give to columns().
create macro rules_v1.baseline_columns(suffix) as
list_transform(map_keys(rules_v1.baselines()), lambda name: name || suffix);
