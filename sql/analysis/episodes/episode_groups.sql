-- One row per model, task and set of conditions: the group of rollouts that a trainer compares.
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
