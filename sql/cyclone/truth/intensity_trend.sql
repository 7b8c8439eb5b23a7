-- One row per intensity_trend scenario: whether the wind changed rapidly in the last 24 hours.
create view cyclone.intensity_trend as
with changes as (
    select
        s.*,
        k.rapid_change_kt,
        round(s.reported_wind / k.kmh_per_kt) as now_kt,
        -- The last of winds_kt is six hours old.
        now_kt - s.winds_kt[-4] as change_kt
    from cyclone.scenarios as s cross join cyclone.constants as k
    where s.task_type = 'intensity_trend'
)

select
    sample_id,
    case
        when change_kt >= rapid_change_kt then 'rapid intensification'
        when change_kt <= -rapid_change_kt then 'rapid weakening'
        else 'neither'
    end as true_label,
    list_append(winds_kt, reported_wind) as givens,
    [now_kt, abs(change_kt)] as intermediates,
    -- Two givens that are the same number could only be cited as one.
    reported_wind != winds_kt[-4] as is_clear
from changes;
