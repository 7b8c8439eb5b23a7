-- One row per backtest run and observation: the truth, and each baseline's value and error. No
-- program has a say in it. A baseline with nothing to go on takes passthrough's value.
create view rules_v1.answer_key as
with filled as (
    select
        grade_id,
        run_id,
        channel,
        lead_h,
        truth_low,
        truth_high,
        coalesce(columns(rules_v1.baseline_columns('')), passthrough) as "\0"
    from rules_v1.baseline_values
)

select
    *,
    rules_v1.pair_error(channel, columns(rules_v1.baseline_columns('')), truth_low, truth_high)
        as "\0_error"
from filled;
