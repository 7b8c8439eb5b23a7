-- Models: their mean rewards, ranked and compared, with 95% intervals.
--
-- The first four macros are the arithmetic of the intervals. A mean reward's interval allows for
-- failures that a small sample did not show. A difference's does not, since it could then hardly
-- ever tell apart two models that never fail.
--
-- In: episodes, the checks of their grades, and any grades of `tuned` and `oracle` on their worlds.
--
-- Out: model_leaderboard and model_difference.

-- An aggregate over tasks: half the 95% interval of the mean of their estimates. Tasks are the
-- sample, since episodes of one task are alike. A few estimates can agree by luck, so the margin is
-- at least what `noise` gives: the variance of each estimate among its own episodes, which has
-- `freedom` degrees. With a single task, that is the whole margin.
create macro main.task_margin(estimate, noise, freedom) as
greatest(
    sqrt(var_samp(estimate) / count(estimate)) * main.student_t_95(count(estimate) - 1),
    sqrt(avg(noise) / count(estimate))
    * main.student_t_95(cast(sum(freedom) filter (where noise is not null) as bigint))
);

-- The two ends of the 95% score interval of Wilson (1927) for a share of some trials.
create macro main.wilson_95(share, trials) as
list_transform(
    [-1, 1],
    lambda side: (
        share * trials + pow(1.959964, 2) / 2
        + side * 1.959964 * sqrt(trials * share * (1 - share) + pow(1.959964, 2) / 4)
    ) / (trials + pow(1.959964, 2))
);

-- The mean reward of the episodes that earned something. If none did, it could be as high as 1.
create macro main.earned_reward(mean_reward, earning_share) as
if(earning_share > 0, mean_reward / earning_share, 1);

-- The two ends of a 95% interval for a model's mean reward, or null if `margin` is. That is the
-- half-width by Student's t with `freedom` degrees, which is too narrow where a few episodes earn
-- nothing, because a small sample often holds none of them. So the part of it that comes from
-- `earning_share`, the share of `episodes` that earned something, is taken out, and Wilson's
-- interval for that share is put in, by the square-and-add method of Zou and Donner (2008).
create macro main.reward_interval(mean_reward, margin, freedom, earning_share, episodes) as
list_transform(
    [-1, 1],
    lambda side: mean_reward + side * sqrt(
        pow(margin, 2)
        - least(
            pow(margin, 2),
            pow(main.student_t_95(freedom) * main.earned_reward(mean_reward, earning_share), 2)
            * earning_share * (1 - earning_share) / (episodes - 1)
        )
        + pow(
            main.earned_reward(mean_reward, earning_share)
            * (main.wilson_95(earning_share, episodes)[if(side < 0, 1, 2)] - earning_share),
            2
        )
    )
);

-- One row per board and model. A board is one set of tasks under one set of conditions. Each task
-- counts once. An episode that the model failed has the lowest reward, and one that the
-- infrastructure failed is counted only in left_out. room_won is null unless `tuned` and `oracle`
-- have been graded on each of its worlds.
create view main.model_leaderboard as
with entries as materialized (
    -- An entry is one model under one set of conditions.
    select
        *,
        concat_ws(' ', practice, *columns(main.episode_conditions())) as conditions,
        hash(model, conditions) as entry,
        reward is not null and environment = 'surf' as has_parts
    from main.episodes
),

totals as (
    select
        entry,
        model,
        conditions,
        columns(main.episode_conditions()),
        practice,
        count(reward) as episodes,
        count(*) - count(reward) as left_out,
        bool_and(reward between 0 and 1 and environment <> 'cyclone_expert') as is_bounded,
        avg(cast(reason = 'submitted' as integer)) filter (where reward is not null)
            as submitted_share,
        count(grade_id) as graded,
        count(*) filter (where not gate_open) as gates_closed,
        count(*) filter (where is_implausible) as implausible,
        avg(turns) filter (where reward is not null) as mean_turns,
        avg(prompt_tokens + completion_tokens) filter (where reward is not null) as mean_tokens,
        avg(reasoning_tokens) filter (where reward is not null) as mean_reasoning_tokens,
        cast(sum(cut_off_replies) filter (where reward is not null) as bigint) as cut_off_replies,
        round(avg(seconds) filter (where reward is not null), 3) as mean_seconds,
        histogram(reason) as reasons,
        list_sort(list(distinct max_turns)) as turn_limits,
        list_sort(list(distinct sampling)) as samplings,
        list_sort(list(distinct run)) as run_names
    from entries
    group by all
),

task_means as (
    select
        entry,
        task,
        draw_digest,
        rules_digest,
        count(reward) as rollouts,
        favg(reward) as reward,
        avg(cast(reward <> 0 as integer)) as earning_share,
        favg(if(has_parts, coalesce(software, 0), null)) as software,
        favg(if(has_parts, coalesce(forecast_skill, 0), null)) as forecast_skill,
        round(stddev_samp(reward), 12) as spread
    from entries
    group by entry, task, draw_digest, rules_digest
),

bounds as (
    select
        world_id as draw_digest,
        rules_digest,
        arg_max(forecast_skill, graded_at) filter (where program = 'tuned') as tuned_skill,
        arg_max(forecast_skill, graded_at) filter (where program = 'oracle') as oracle_skill
    from main.grade_records
    inner join main.grade_worlds using (grade_id)
    where program in ('tuned', 'oracle')
    group by world_id, rules_digest
),

means as (
    select
        entry,
        md5(string_agg(task || draw_digest, ' ' order by task, draw_digest)) as tasks_digest,
        if(count(*) = 1, min(task), null) as task,
        count(reward) as tasks,
        count(*) - count(reward) as tasks_left_out,
        round(favg(reward), 12) as mean_reward,
        main.task_margin(reward, spread * spread / rollouts, rollouts - 1) as margin,
        if(tasks = 1, max(rollouts), tasks) - 1 as freedom,
        favg(earning_share) as earning_share,
        -- Each task counts once, so uneven groups are worth fewer episodes than they hold.
        tasks / favg(1 / nullif(rollouts, 0)) as even_episodes,
        round(favg(software), 12) as software,
        round(favg(forecast_skill), 12) as forecast_skill,
        case
            when bool_and(tuned_skill + oracle_skill is not null) filter (where rollouts > 0)
                then main.room_won(
                    favg(task_means.forecast_skill),
                    favg(tuned_skill) filter (where rollouts > 0),
                    favg(oracle_skill) filter (where rollouts > 0)
                )
        end as room_won,
        round(favg(spread), 12) as group_spread,
        avg(cast(spread = 0 as integer)) as flat_group_share
    from task_means
    left join bounds using (draw_digest, rules_digest)
    group by entry
),

checks as (
    select
        entry,
        map_from_entries(list((check_name, pass_rate) order by check_name)) as check_pass_rates
    from (
        select entry, check_name, avg(cast(passed as integer)) as pass_rate
        from main.grade_checks
        inner join entries using (grade_id)
        group by entry, check_name
    )
    group by entry
),

boards as (
    select
        * exclude (margin, freedom, earning_share, even_episodes),
        left(md5(conditions || tasks_digest), 8) as board,
        -- On the desk's expert tasks 0 is no failure: it is what the official forecast earns.
        if(
            environment = 'cyclone_expert',
            [mean_reward - margin, mean_reward + margin],
            main.reward_interval(mean_reward, margin, freedom, earning_share, even_episodes)
        ) as ends
    from totals
    inner join means using (entry)
    left join checks using (entry)
)

select
    if(episodes > 0, rank() over (partition by board order by mean_reward desc), null) as rank,
    columns(['model', 'episodes']),
    mean_reward,
    -- The interval is cut at 0 and 1, unless a reward can be outside that range. A user's rules
    -- may pay such a reward, and so do the cyclone desk's expert tasks.
    if(is_bounded and ends[1] < 0, 0, ends[1]) as low,
    if(is_bounded and ends[2] > 1, 1, ends[2]) as high,
    left_out,
    board,
    * exclude (
        entry, conditions, tasks_digest, ends, is_bounded, model, episodes, mean_reward, left_out,
        board
    )
from boards
order by max(tasks) over (partition by board) desc, board, rank, model;

-- One row per set of conditions that two models or evaluations share: A's mean reward minus B's on
-- the tasks that both have a reward for, with a 95% interval that is paired by task.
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
    -- A name means a model if any model has it, and otherwise an evaluation.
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
