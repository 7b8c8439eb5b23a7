-- One row per backtest run and observation, with the errors of the program and both baselines.
-- What a program printed has no say in which pairs there are. A failed run is charged the worse
-- baseline's error, so failing never beats printing a baseline.
create view rules_v1.pairs as
with runs as materialized (
    select persistence.*, verdicts.failed
    from rules_v1.persistence
    left join main.grade_verdicts as verdicts using (grade_id, run_id)
),

matched as (
    select
        g.grade_id,
        g.run_id,
        truth.channel,
        g.lead_h,
        truth.truth_low,
        truth.truth_high,
        p.failed,
        rules_v1.channel_value(channel, f.face_ft, f.hs_m, f.tp_s, f.dir_deg, f.rating) as printed,
        rules_v1.channel_value(channel, p.face_ft, p.hs_m, p.tp_s, p.dir_deg, p.rating) as held,
        rules_v1.channel_value(channel, g.face_ft, g.hs_m, g.tp_s, g.dir_deg, g.rating) as guided
    from rules_v1.passthrough as g
    left join runs as p using (grade_id, run_id)
    left join main.grade_forecasts as f using (grade_id, run_id, lead_h)
    inner join rules_v1.truth on g.spot = truth.spot and g.valid_at = truth.valid_at
),

baselines as (
    select
        * exclude (printed, held, guided),
        if(failed, null, printed) as forecast,
        coalesce(held, guided) as persistence,
        guided as passthrough
    from matched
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
