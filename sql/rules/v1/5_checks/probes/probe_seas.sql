-- One row per made-up sea that a physics probe is given, in run order. A null direction sends the
-- swell through the middle of each probed spot's window.
create view rules_v1.probe_seas as
select *
from (
    values
    (1, 'height', 1, 0.75e0, 13e0, null, 0.03e0, false),
    (2, 'height', 2, 1.5, 13, null, 0.03, false),
    (3, 'height', 3, 3, 13, null, 0.03, false),
    (4, 'period', 1, 1.5, 8, null, 0.03, false),
    (5, 'period', 2, 1.5, 16, null, 0.03, false),
    (6, 'shadow', 1, 2, 14, null, 0.03, true),
    (7, 'shadow', 2, 2, 14, 180e0, 0.03, true),
    (8, 'flat', 1, 0.05, 5, null, 0, false)
) as seas (position, probe, probe_step, hs_m, tp_s, dir_deg, wander, needs_north);
