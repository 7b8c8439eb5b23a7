-- One row per run and field that is missing or out of range in any hour.
create view rules_v1.field_faults as
with extremes as (
    select
        grade_id,
        run_id,
        count(*) as hours,
        ['face_ft', 'hawaiian_ft', 'hs_m', 'tp_s', 'dir_deg', 'rating'] as fields,
        [
            count(face_ft), count(hawaiian_ft), count(hs_m),
            count(tp_s), count(dir_deg), count(rating)
        ] as counts,
        [min(face_ft), min(hawaiian_ft), min(hs_m), min(tp_s), min(dir_deg), min(rating)] as lows,
        [max(face_ft), max(hawaiian_ft), max(hs_m), max(tp_s), max(dir_deg), max(rating)] as highs
    from main.grade_forecasts
    group by grade_id, run_id
),

fields as (
    select
        grade_id,
        run_id,
        unnest(fields) as field,
        hours - unnest(counts) as missing,
        unnest(lows) as low,
        unnest(highs) as high
    from extremes
)

select
    grade_id,
    run_id,
    field,
    case
        when missing > 0 then format('{} is missing or not a number in {} hours', field, missing)
        when low < lowest then format('{} goes down to {:g}, under {}', field, low, lowest)
        else format('{} goes up to {:g}, over {}', field, high, highest)
    end as fault
from fields
inner join rules_v1.valid_ranges using (field)
where missing > 0 or low < lowest or high > highest;
