-- One row per field of a forecast hour, with the values that it may take, ends included.
create view rules_v1.valid_ranges as
select *
from (
    values
    ('face_ft', 0, 150),
    ('hawaiian_ft', 0, 75),
    ('hs_m', 0, 30),
    ('tp_s', 0, 40),
    ('dir_deg', 0, 360),
    ('rating', 0, 4)
) as ranges (field, lowest, highest);
