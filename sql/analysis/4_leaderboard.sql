-- The leaderboard: programs ranked by reward, each only against those that faced the same runs,
-- truth and baselines.
--
-- In: grades, with the runs and baselines of each, and model_leaderboard.
--
-- Out: leaderboard, and program_versions, which names the submissions that have shared a name.

-- What a channel's skill was measured against, as text: its count of pairs and the list of the
-- baselines' error sums. Two grades can be compared only if this text is the same for both.
create macro main.yardstick(pairs, baseline_error_sums) as
concat_ws(
    ' ',
    pairs,
    array_to_string(list_transform(baseline_error_sums, lambda error_sum: round(error_sum, 6)), ' ')
);

-- The share that was won of the room between a floor and a ceiling. It is null with no room.
create macro main.room_won(skill, tuned_skill, oracle_skill) as
round((skill - tuned_skill) / if(oracle_skill > tuned_skill, oracle_skill - tuned_skill, null), 9);

-- One row per submission, set of runs, rules, kind of guidance and isolation: its newest grade.
-- Grades that share a backtest_id had the same runs, pairs and baselines, so their rewards can be
-- compared. A program that the kernel did not confine could have read the truth, so it never shares
-- a backtest_id with a confined program.
create view main.latest_grades as
with runs as (
    select grade_id, runs_id from main.run_lists
    union all
    select grade_id, runs_id from main.lean_grades
),

yardsticks as (
    -- The pair counts and baselines' sums change when an ingest changes a backtest's data.
    select
        grade_id,
        string_agg(main.yardstick(pairs, baseline_error_sums), ' ' order by channel) as yardstick
    from (
        select *, list_value(*columns('_error_sum$')) as baseline_error_sums
        from main.grade_channels
    )
    group by grade_id
),

latest as (
    select
        grades.*,
        left(
            md5(
                concat_ws(
                    ' ', rules, guidance_kind, runs_id, yardstick, nullif(isolation, 'kernel')
                )
            ),
            8
        ) as backtest_id
    from main.grades
    inner join runs using (grade_id)
    inner join yardsticks using (grade_id)
    qualify row_number() over (
        partition by program, submission_sha256, task, runs_id, rules, guidance_kind, isolation
        order by graded_at desc, grade_id desc
    ) = 1
),

bounded as (
    select
        *,
        arg_max(forecast_skill, graded_at) filter (where program = 'tuned') over same_backtest
            as tuned_skill,
        arg_max(forecast_skill, graded_at) filter (where program = 'oracle') over same_backtest
            as oracle_skill
    from latest
    window same_backtest as (partition by task, backtest_id)
)

-- A world's oracle knows what the world hides, so it has no rank.
select
    *,
    main.room_won(forecast_skill, tuned_skill, oracle_skill) as room_won,
    if(
        program = 'oracle',
        null,
        rank() over (partition by task, backtest_id, program = 'oracle' order by reward desc)
    ) as rank
from bounded;

-- The ranked rows of latest_grades that no episode submitted, ranked among themselves. A model is
-- judged by all its episodes, and not only by those that gave a program.
create view main.program_grades as
with submitted as (
    select distinct grades.program, grades.submission_sha256
    from main.episode_records
    inner join main.grade_records as grades using (grade_id)
)

select * replace (rank() over (partition by task, backtest_id order by reward desc) as rank)
from main.latest_grades
anti join submitted using (program, submission_sha256)
where program <> 'oracle';

-- The rows of model_leaderboard that have a reward for surf, in the columns of leaderboard. A model
-- has no single submission or grade, so those columns are empty.
create view main.model_entries as
select
    columns(['rank', 'board', 'rules', 'data_kind', 'guidance_kind', 'split', 'task']),
    tasks + tasks_left_out as backtests,
    model as program,
    '' as submission_sha256,
    mean_reward as reward,
    software,
    forecast_skill,
    implausible > 0 as is_implausible,
    cast([] as varchar[]) as grade_ids,
    if(contains(limits, '"isolation": "audit"'), 'audit', 'kernel') as isolation
from main.model_leaderboard
where episodes > 0 and environment = 'surf';

-- One row per board and submission, with means over the board's backtests. A board is the backtests
-- that some submission has in one split, under one version of the rules and one kind of guidance.
-- It ranks every submission that has all of them. Models are here too, on boards of their own.
create view main.leaderboard as
with entries as materialized (
    -- Runs that the caller chose belong to no split, so each such backtest is a family of its own.
    select *, split_part(task, '_', 1) as split, coalesce(split, backtest_id) as family
    from main.program_grades
),

portfolios as (
    -- The backtests that one submission has in one family. Each distinct list becomes a board.
    select split, list(backtest_id order by backtest_id) as backtest_ids
    from entries
    group by program, submission_sha256, rules, data_kind, guidance_kind, split, family
),

boards as (
    select
        left(md5(concat_ws(' ', split, array_to_string(backtest_ids, ' '))), 8) as board,
        split,
        len(backtest_ids) as backtests,
        unnest(backtest_ids) as backtest_id
    from (select distinct * from portfolios)
),

means as (
    select
        board,
        rules,
        data_kind,
        guidance_kind,
        boards.split,
        if(backtests = 1, min(task), null) as task,
        backtests,
        program,
        submission_sha256,
        round(favg(reward), 12) as reward,
        round(favg(software), 12) as software,
        round(favg(forecast_skill), 12) as forecast_skill,
        bool_or(is_implausible) as is_implausible,
        list(grade_id order by grade_id) as grade_ids,
        -- A backtest_id has only one isolation, but the backtests of a board may differ.
        if(bool_and(isolation = 'kernel'), 'kernel', 'audit') as isolation,
        if(
            count(tuned_skill + oracle_skill) = count(*),
            main.room_won(favg(forecast_skill), favg(tuned_skill), favg(oracle_skill)),
            null
        ) as room_won
    from boards
    inner join entries
        on boards.backtest_id = entries.backtest_id
            and boards.split is not distinct from entries.split
    group by
        board, rules, data_kind, guidance_kind, boards.split, backtests, program, submission_sha256
    having count(*) = backtests
),

ranked as (
    select rank() over (partition by board order by reward desc) as rank, * from means
    union all by name
    select * from main.model_entries
)

select *
from ranked
order by backtests desc, rules, guidance_kind, split, task, board, rank, program, submission_sha256;

-- One row per name and submission that was graded or scored under it. The one graded last keeps
-- the name, and those before it are NAME~1, NAME~2 and so on. A rescore does not change the order.
create view main.program_versions as
with versions as (
    -- A shell may complete a folder's name with a slash. mine and mine/ are the same program.
    select
        rtrim(program, '/') as program,
        submission_sha256,
        coalesce(max(graded_at) filter (where rescored_from is null), min(graded_at)) as graded_at
    from main.grade_records
    group by all
)

select
    *,
    row_number() over (partition by program order by graded_at desc, submission_sha256) - 1
        as versions_back,
    program || if(versions_back = 0, '', '~' || versions_back) as version_name
from versions;
