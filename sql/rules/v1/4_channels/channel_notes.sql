-- One row per channel: what the prompt says of its error.
create view rules_v1.channel_notes as
select *
from (
    values
    ('surf', 'Feet from `face_ft` to the range in a lifeguard''s report; 0 inside it'),
    ('hs', 'Absolute error of `hs_m` against the spot''s buoy'),
    ('tp', 'The same for `tp_s`'),
    ('dir', 'The same for `dir_deg`, the shorter way round'),
    (
        'rating',
        'Absolute error against the rating of a report''s midpoint, with the observed buoy period '
        || 'and wind'
    )
) as notes (channel, note);
