-- Episodes: each attempt by a model at a task, and the program that it submitted.
--
-- In: episode_records, their grades and submission_parts.
--
-- Out: episodes; episode_groups, which gathers the episodes of one task; curriculum, which shows
-- what has been learned of the wild worlds; and submission_files.

-- One row per episode, with the parts of its grade if it has one. The reward is 0 where the model
-- failed, and null where the infrastructure did. Release 0.3.0 could grade an episode without the
-- kernel's isolation. Every episode of such an evaluation has "isolation": "audit" added to its
-- limits, so that the leaderboard ranks the evaluation apart.
create view main.episodes as
with unconfined as (
    select distinct model, coalesce(run, '') as run, episode_records.release
    from main.episode_records
    inner join main.grade_records using (grade_id)
    where grade_records.isolation <> 'kernel'
)

select
    episode_records.* replace (
        case
            when unconfined.model is null then limits
            when limits = '{}' then '{"isolation": "audit"}'
            else '{"isolation": "audit", ' || limits[2:]
        end as limits
    ),
    split_part(episode_records.task, '_', 1) as split,
    grades.software,
    grades.forecast_skill,
    grades.gate_open,
    grades.is_implausible
from main.episode_records
left join main.grades using (grade_id)
left join unconfined
    on episode_records.model = unconfined.model
    and coalesce(episode_records.run, '') = unconfined.run
    and episode_records.release = unconfined.release;

-- The columns in which episodes must agree for their rewards to be pooled or paired.
create macro main.episode_conditions() as
[
    'environment', 'split', 'rules', 'rules_digest', 'data_kind', 'data_digest', 'guidance_kind',
    'limits'
];

-- One row per model, task and set of conditions: the group of episodes that a trainer compares.
create view main.episode_groups as
select
    model,
    task,
    draw_digest,
    columns(main.episode_conditions()),
    practice,
    count(reward) as episodes,
    count(*) - count(reward) as left_out,
    round(favg(reward), 12) as mean_reward,
    round(stddev_samp(reward), 12) as spread,
    list(reward order by episode_id) filter (where reward is not null) as rewards
from main.episodes
group by all;

-- How a learner does in wild worlds: one row per model or evaluation, set of conditions, and
-- difficulty or kind of mishap. A row has either `model` or `run`, and either `difficulty` or
-- `mishap`. A group is one model's episodes of one world in one evaluation, and each counts once.
-- A world counts under each of its mishaps, or under 'none'.
create view main.curriculum as
with rollout_groups as (
    select
        model,
        run,
        task,
        columns(main.episode_conditions()),
        practice,
        mishaps,
        -- The name train_wild40_7 has a difficulty of 0.4, and train_wild_7 has 1.
        coalesce(try_cast(regexp_extract(task, '_wild(\d*)_', 1) as integer), 100) / 100
            as difficulty,
        count(*) as episodes,
        favg(reward) as reward,
        favg(coalesce(forecast_skill, 0)) as forecast_skill,
        round(stddev_samp(reward), 12) as spread
    from main.episodes
    where reward is not null and regexp_full_match(task, '(train|test)_wild\d*_\d+')
    group by all
),

by_topic as (
    select * exclude (mishaps) from rollout_groups
    union all by name
    select * exclude (mishaps, difficulty), unnest(if(mishaps = [], ['none'], mishaps)) as mishap
    from rollout_groups
),

by_learner as (
    select * exclude (run) from by_topic
    union all by name
    select * exclude (model) from by_topic where run is not null
)

select
    model,
    run,
    difficulty,
    mishap,
    count(*) as groups,
    cast(sum(episodes) as bigint) as episodes,
    round(favg(reward), 12) as mean_reward,
    round(favg(forecast_skill), 12) as forecast_skill,
    round(favg(spread), 12) as group_spread,
    avg(cast(spread = 0 as integer)) as flat_group_share,
    columns(main.episode_conditions()),
    practice
from by_learner
group by all
order by model, run, split, difficulty, mishap;

-- One row per file of each program that an episode submitted. decode(content) gives its text.
create view main.submission_files as
select submission_sha256, path, unhex(string_agg(hex(content), '' order by part)) as content
from main.submission_parts
group by submission_sha256, path;
