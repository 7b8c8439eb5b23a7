-- One row per check: what the prompt says of it. Probes and margins stay hidden, so that only
-- physics passes. A check with no row here is described by its row of expectations.
create view rules_v1.check_notes as
select *
from (
    values
    ('cli', 'arguments work in any order, and a bad call is refused'),
    ('schema', 'the output is valid, also when the observation tables are empty'),
    ('horizon', 'the hours are the right ones, in order'),
    ('determinism', 'the same inputs give the same forecast'),
    ('height_monotonic', 'a bigger swell gives bigger surf'),
    ('period_monotonic', 'a longer period gives bigger surf'),
    ('shadowing', 'a swell that the island blocks gives far less surf than one that it does not'),
    ('hawaiian_scale', 'the Hawaiian scale agrees with the face'),
    ('flat', 'a flat sea gives flat surf'),
    ('offline', 'the program never tries to use the network'),
    ('unknown_spot', 'an unknown spot is refused')
) as notes (check_name, note);
