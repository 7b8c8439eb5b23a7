-- One row per scenario of a hard task, with its answer and the tolerance that they all share.
create view cyclone.hard_truths as
with worked as (
    select * from cyclone.closest_approach
    union all by name
    select * from cyclone.onsets
    union all by name
    select * from cyclone.verifications
    union all by name
    select * from cyclone.best_track_ace
)

select worked.*, h.tolerance
from worked cross join cyclone.hard_constants as h;
