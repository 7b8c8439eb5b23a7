-- One row per episode, with the parts of its grade if it has one. The reward is 0 where the model
-- failed, and null where the infrastructure did.
create view main.episodes as
select
    episode_records.*,
    split_part(episode_records.task, '_', 1) as split,
    grades.software,
    grades.forecast_skill,
    grades.gate_open,
    grades.is_implausible
from main.episode_records
left join main.grades using (grade_id);
