-- One row per best_track_ace scenario: accumulated cyclone energy, over the rows at synoptic hours
-- on which the system was a tropical or subtropical storm or more.
create view cyclone.best_track_ace as
with counted as (
    select
        s.*,
        [
            p.wind_kt for p in s.best_track
            if p.hour % 6 = 0 and p.wind_kt >= k.storm_kt
            and list_contains(h.ace_statuses, p.status)
        ] as counted_kt
    from cyclone.scenarios as s cross join cyclone.constants as k
    cross join cyclone.hard_constants as h
    where s.task_type = 'best_track_ace'
)

select sample_id, unnest(cyclone.ace_truth(counted_kt, counted_kt, len(best_track)))
from counted;
