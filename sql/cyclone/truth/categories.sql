-- One row per Saffir-Simpson class, with the lowest 1-minute wind that is in it.
create view cyclone.categories as
select scale.*
from cyclone.constants as k, lateral (
        values
        ('Tropical Depression', 0),
        ('Tropical Storm', k.storm_kt),
        ('Category 1', k.hurricane_kt),
        ('Category 2', 83),
        ('Category 3', 96),
        ('Category 4', 113),
        ('Category 5', 137)
    ) as scale (label, from_kt);
