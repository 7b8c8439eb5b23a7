-- One row per grade and channel: bias, RMSE and scatter index, over the runs that did not fail.
-- A lifeguard range counts as its midpoint here, unlike in the error that is scored.
create view main.point_metrics as
select
    grade_id,
    program,
    rules,
    data_kind,
    guidance_kind,
    channel,
    count(error) as pairs,
    count(residual) as forecast_pairs,
    favg(residual) as bias,
    sqrt(favg(residual * residual)) as rmse,
    -- Directions have no mean to scale by.
    stddev_pop(residual) / nullif(
        favg(observed) filter (where residual is not null and channel <> 'dir'), 0
    ) as scatter_index
from main.scored_pairs
group by all;
