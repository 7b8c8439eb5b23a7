-- One row per way of altering a backtest run's folder. It is done to some runs from the share that
-- get the most swell, since a sheltered beach rightly shows little. Heights and periods are
-- multiplied, or scaled to a mean. `toward` turns the swell to the middle of the spot's window or
-- to the south. A change is ramped into the guidance ahead, or with no ramp made to history too.
create view rules_v3.probe_changes as
select *
from (
    values
    (1, 'height', 1, 2, 0.5e0, 24, 1.5e0, null, null, null, null, null, null),
    (2, 'period', 1, 2, 0.125, 24, null, 1.3e0, null, null, null, null, null),
    (3, 'shadow', 1, 1, 0.5, 24, null, null, 3e0, 14e0, 'window', 15e0, null),
    (4, 'shadow', 2, 1, 0.5, 24, null, null, 3, 14, 'south', 15, null),
    (5, 'flat', 1, 1, 0.5, 0, null, null, 0.04, 5, null, null, null),
    (6, 'clock', 1, 1, 0.5, 0, null, null, null, null, null, null, 7),
    (7, 'clock', 2, 1, 0.5, 0, null, null, null, null, null, null, -11)
) as changes (
    position, probe, probe_step, runs, exposed_share, ramp_hours, hs_factor, tp_factor, hs_m, tp_s,
    toward, sway_deg, shift_hours
);
