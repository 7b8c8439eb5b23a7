-- One row per lifeguard report, with its quality flag: null where it is good.
create view rules_v1.checked_surf_reports as
select
    *,
    case
        when low_ft not between 0 and 150 or high_ft not between 0 and 150 then 'out_of_range'
        when low_ft > high_ft then 'reversed_range'
    end as flag
from main.surf_reports;
