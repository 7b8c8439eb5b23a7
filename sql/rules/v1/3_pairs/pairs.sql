-- One row per backtest run and observation: the answer key, with the program's forecast and error.
-- A failed run is charged the worst baseline's error, so failing never beats printing a baseline.
create view rules_v1.pairs as
with matched as (
    select
        answer_key.*,
        if(failed, null, rules_v1.channel_value(channel, face_ft, hs_m, tp_s, dir_deg, rating))
            as forecast,
        if(
            failed,
            greatest(*columns(rules_v1.baseline_columns('_error'))),
            rules_v1.pair_error(channel, forecast, truth_low, truth_high)
        ) as error
    from rules_v1.answer_key
    left join main.grade_forecasts using (grade_id, run_id, lead_h)
    left join (select * from rules_v1.verdicts where failed) using (grade_id, run_id)
)

-- The first two baselines keep their places, and a later version's come after them.
select
    columns(['grade_id', 'run_id', 'channel', 'lead_h', 'truth_low', 'truth_high', 'forecast']),
    columns('^(persistence|passthrough)(_error)?$'),
    * exclude (
        grade_id, run_id, channel, lead_h, truth_low, truth_high, forecast,
        persistence, passthrough, persistence_error, passthrough_error
    )
from matched;
