-- What a grade's forecast skill would be if each run were scored alone and the results averaged,
-- whatever its gate. The rules pool errors instead, since that would pay for luck.
create macro main.skill_averaged_per_run(grade) as (
    with channels as (
        select
            columns(['rules', 'run_id', 'channel']),
            by_rules.channel_skill(rules, error_sum, list_value(*columns('_error_sum$'))) as skill,
            by_rules.effective_weight(rules, weight, sum(weight) over (partition by run_id))
                as effective_weight
        from main.run_sums([grade])
    ),

    runs as (
        select by_rules.gated_mean(
            rules, by_rules.clipped_skill(rules, skill), effective_weight, channel, true
        ) as run_skill
        from channels
        group by rules, run_id
    )

    select favg(run_skill) from runs
);
