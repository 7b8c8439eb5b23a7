-- One row per ace_computation scenario: accumulated cyclone energy, 1e-4 times the sum of squared
-- winds over the six-hourly fixes at storm strength or more.
create view cyclone.ace_computation as
with counted as (
    select
        s.*,
        [v for v in s.winds_kt if v >= k.storm_kt] as counted_kt
    from cyclone.scenarios as s cross join cyclone.constants as k
    where s.task_type = 'ace_computation'
)

select sample_id, unnest(cyclone.ace_truth(counted_kt, winds_kt, len(winds_kt)))
from counted;
