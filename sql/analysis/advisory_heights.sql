-- One row per spot: the face height of a High Surf Advisory on its shore, by the criteria that
-- the National Weather Service in Honolulu set in 2001.
create view main.advisory_heights as
select
    spot,
    island,
    shore,
    case
        when shore = 'north' then 15
        when shore = 'west' and island <> 'Hawaiʻi' then 12
        else 8
    end as advisory_ft
from main.spots;
