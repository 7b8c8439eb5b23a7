-- One row per check, in the order that scorecards list them. A gate that fails zeroes the skill.
create view rules_v1.expectations as
select *
from (
    values
    (1, 'cli', false, 'a forecast in any argument order, and a non-zero exit for a bad call'),
    (2, 'schema', true, 'one JSON object with every field valid, with or without observations'),
    (3, 'horizon', true, 'the 120 hours after the issue time, in order'),
    (4, 'determinism', false, 'the same forecast from the same inputs'),
    (5, 'height_monotonic', false, 'at least 5% more mean face at each step up in height'),
    (6, 'period_monotonic', false, 'at least 5% more mean face at the longer period'),
    (7, 'shadowing', false, 'over 1 ft from inside the window, under 35% of that from the south'),
    (8, 'hawaiian_scale', false, 'hawaiian_ft within 0.25 ft or 10% of half of face_ft'),
    (9, 'flat', false, 'at most 1 ft of face in every hour'),
    (10, 'offline', false, 'a forecast, and no attempt to open a socket'),
    (11, 'unknown_spot', false, 'a non-zero exit and no forecast, for an unknown spot only')
) as checks (position, check_name, is_gate, expected);
