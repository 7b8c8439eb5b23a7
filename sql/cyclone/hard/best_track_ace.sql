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
        ] as counted_kt,
        [v * v for v in counted_kt] as squares_kt2
    from cyclone.scenarios as s cross join cyclone.constants as k
    cross join cyclone.hard_constants as h
    where s.task_type = 'best_track_ace'
)

select
    sample_id,
    list_sum(squares_kt2) / 1e4 as true_number,
    '10^4 kt^2' as unit,
    counted_kt as givens,
    list_prepend(list_sum(squares_kt2), squares_kt2) as intermediates,
    [list_min(squares_kt2) / 1e4, len(best_track) * list_max(squares_kt2) / 1e4] as plausible_range
from counted;
