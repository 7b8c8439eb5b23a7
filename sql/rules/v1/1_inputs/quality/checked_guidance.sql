-- One row per point, model run and hour, with its kind and quality flag: null where it is good.
create view rules_v1.checked_guidance as
select
    *,
    if(available_at is null, 'hindsight', 'forecast') as guidance_kind,
    case
        when hs_m is null or tp_s is null or dir_deg is null then 'incomplete'
        when not rules_v1.is_possible_sea(hs_m, tp_s, dir_deg) then 'out_of_range'
    end as flag
from main.guidance;
