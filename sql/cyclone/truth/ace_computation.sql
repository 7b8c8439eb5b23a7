-- One row per ace_computation scenario: accumulated cyclone energy, 1e-4 times the sum of squared
-- winds over the six-hourly fixes at storm strength or more.
create view cyclone.ace_computation as
with squared as (
    select
        s.*,
        [v * v for v in s.winds_kt if v >= k.storm_kt] as squares_kt2
    from cyclone.scenarios as s cross join cyclone.constants as k
    where s.task_type = 'ace_computation'
)

select
    sample_id,
    list_sum(squares_kt2) / 1e4 as true_number,
    '10^4 kt^2' as unit,
    winds_kt as givens,
    list_prepend(list_sum(squares_kt2), squares_kt2) as intermediates,
    -- From the weakest fix that counts, alone, to every fix at the peak.
    [list_min(squares_kt2) / 1e4, len(winds_kt) * list_max(squares_kt2) / 1e4] as plausible_range
from squared;
