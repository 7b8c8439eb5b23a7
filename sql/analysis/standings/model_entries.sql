-- The rows of model_leaderboard that have a reward for surf, in the columns of leaderboard. A model
-- has no one submission or grade.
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
    cast([] as varchar[]) as grade_ids
from main.model_leaderboard
where episodes > 0 and environment = 'surf';
