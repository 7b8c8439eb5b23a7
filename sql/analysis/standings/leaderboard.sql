-- One row per board and submission, with means over the board's backtests. A board is the
-- backtests that some submission has in one split, under one version of the rules and one kind of
-- guidance. It ranks every submission that has them all, so nothing unlike is ranked together.
-- Models are here too, on boards of their own.
create view main.leaderboard as
with entries as materialized (
    -- Runs of the caller's choosing belong to no split, and each choice stands alone.
    select *, split_part(task, '_', 1) as split, coalesce(split, backtest_id) as family
    from main.program_grades
),

portfolios as (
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
        list(grade_id order by grade_id) as grade_ids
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
