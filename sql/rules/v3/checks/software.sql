-- One row per grade: as before, but the gate also closes if over a tenth of the backtest fails.
create view rules_v3.software as
with backtests as (
    select grade_id, 10 * count(*) filter (where failed) <= count(*) as is_mostly_valid
    from rules_v3.backtest_verdicts
    group by grade_id
)

select grade_id, software, gate_open and is_mostly_valid as gate_open
from rules_v3.software
inner join backtests using (grade_id);
