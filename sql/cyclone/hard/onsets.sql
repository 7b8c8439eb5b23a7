-- One row per scenario about the onset of winds: when they first reach the city, or the product
-- that this calls for.
create view cyclone.onsets as
with exposures as materialized (
    select
        *,
        tick - min(tick) filter (where margin_nm >= 0) over (partition by sample_id) as since
    from cyclone.exposures
),

crossings as (
    select
        sample_id,
        any_value(tick) filter (where since = 0) as first_tick,
        any_value(margin_nm) filter (where since = 0) as inside_nm,
        any_value(margin_nm) filter (where since = -1) as outside_nm,
        any_value([range_nm, bearing_deg, wind_kt]) filter (where since = 0) as at_onset,
        -- The edge sweeps over the city within one quadrant, and has not brushed it before.
        count(distinct quadrant) filter (where abs(since) <= 10) = 1
        and max(widest_margin_nm) filter (where since <= -10) < -3 as is_clean
    from exposures
    group by sample_id
),

timed as (
    select
        *,
        k,
        (first_tick - inside_nm / (inside_nm - outside_nm)) / 10 as onset_h,
        at_onset[3] as wind_kt,
        task_type = 'wind_onset' as asks_time
    from crossings
    inner join cyclone.legs using (sample_id)
    cross join cyclone.constants as k
    where onset_h >= from_h and onset_h < to_h
)

select
    sample_id,
    if(asks_time, onset_h, null) as true_number,
    if(asks_time, null, cyclone.product_for(wind_kt, onset_h, k)) as true_label,
    if(asks_time, 'hours', null) as unit,
    givens,
    list_concat(at_onset[:2], if(asks_time, [], [onset_h]), sightings) as intermediates,
    if(asks_time, [0, last_h], null) as plausible_range,
    coalesce(is_clean, false) and onset_h >= 5 and (
        asks_time
        or least(abs(onset_h - warning_h), abs(onset_h - watch_h)) >= 0.3
        and abs(wind_kt - hurricane_kt) >= 1
    ) as is_clear
from timed;
