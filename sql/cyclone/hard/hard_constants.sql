-- One row: the constants that only the hard tasks need. Prompts print them from here.
create view cyclone.hard_constants as
select
    earth_radius_km / kmh_per_kt as nm_per_radian,
    0.01::double as tolerance,
    -- A storm's motion is taken over this long.
    12 as motion_h,
    ['TS', 'HU', 'TY', 'SS'] as ace_statuses
from cyclone.constants;
