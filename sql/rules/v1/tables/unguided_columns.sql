-- The names of the baselines that need no guidance, with a suffix, to give to columns().
create macro rules_v1.unguided_columns(suffix) as
list_transform(
    list_filter(
        map_keys(rules_v1.baselines()),
        lambda name: not list_contains(rules_v1.guided_baselines(), name)
    ),
    lambda name: name || suffix
);
