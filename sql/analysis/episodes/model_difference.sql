-- One row per set of conditions that two models, or runs, share: A's mean reward minus B's on the
-- tasks that both have a reward for, with a 95% interval that is paired by task.
create macro main.model_difference(a_name, b_name) as table
with sides as (
    select unnest(['a', 'b']) as side, unnest([a_name, b_name]) as name
),

task_means as materialized (
    select
        side,
        task,
        draw_digest,
        columns(main.episode_conditions()),
        concat_ws(' ', *columns(main.episode_conditions())) as conditions,
        practice,
        count(reward) as rollouts,
        count(*) - count(reward) as failures,
        round(favg(reward), 12) as reward,
        var_samp(reward) / count(reward) as noise
    from main.episodes
    inner join sides
        on sides.name = if(sides.name in (select model from main.episode_records), model, run)
    group by all
),

paired as (
    select
        a.* exclude (practice),
        a.practice as a_practice,
        b.practice as b_practice,
        b.rollouts as b_rollouts,
        b.failures as b_failures,
        b.reward as b_reward,
        b.noise as b_noise,
        a.reward - b.reward as lead
    from (select * from task_means where side = 'a') as a
    inner join (select * from task_means where side = 'b') as b
        using (conditions, task, draw_digest)
),

means as (
    select
        columns(main.episode_conditions()),
        a_practice,
        b_practice,
        count(lead) as tasks,
        cast(sum(rollouts) filter (where lead is not null) as bigint) as a_episodes,
        cast(sum(b_rollouts) filter (where lead is not null) as bigint) as b_episodes,
        cast(sum(failures) as bigint) as a_left_out,
        cast(sum(b_failures) as bigint) as b_left_out,
        count(*) filter (where lead > 0) as a_ahead,
        count(*) filter (where lead < 0) as b_ahead,
        round(favg(reward) filter (where lead is not null), 12) as a_reward,
        round(favg(b_reward) filter (where lead is not null), 12) as b_reward,
        round(favg(lead), 12) as difference,
        main.task_margin(lead, noise + b_noise, least(rollouts, b_rollouts) - 1) as margin
    from paired
    group by all
    having count(lead) > 0
)

select
    * exclude (margin),
    difference - margin as low,
    difference + margin as high,
    abs(difference) > round(margin, 12) as is_distinguishable
from means
order by tasks desc, split, rules, guidance_kind, a_practice, b_practice;
