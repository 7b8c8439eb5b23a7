-- One row per backtest run and observation, with the errors of the program and both baselines.
-- What a program printed has no say in which pairs there are. A failed run is charged the worse
-- baseline's error, so failing never beats printing a baseline.
create view rules_v1.pairs as
with baselines as (
    select
        * exclude (printed, latest, passthrough),
        if(failed, null, printed) as forecast,
        coalesce(latest, passthrough) as persistence,
        passthrough
    from rules_v1.matches
),

baseline_errors as (
    select
        *,
        rules_v1.pair_error(channel, persistence, truth_low, truth_high) as persistence_error,
        rules_v1.pair_error(channel, passthrough, truth_low, truth_high) as passthrough_error
    from baselines
)

select
    * exclude (failed),
    if(
        failed,
        greatest(persistence_error, passthrough_error),
        rules_v1.pair_error(channel, forecast, truth_low, truth_high)
    ) as error
from baseline_errors;
