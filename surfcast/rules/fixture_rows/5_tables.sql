-- Rows for the views of tables of forecasts: one being scored, with a fault, one recorded, and
-- the store.

create temp view offered_hours as
select
    spot,
    hour_at(step * 264) as issue_time,
    hour_at(step * 264 + lead_h) as valid_at,
    cast(null as double) as lead_h,
    cast(null as double) as face_ft,
    cast(lead_h as double) as hawaiian_ft,
    2.0 as hs_m,
    12.0 as tp_s,
    300.0 as dir_deg,
    1.0 as rating,
    cast(null as varchar) as guidance_kind
from (values ('reef', 0, 6), ('reef', 0, 0), ('cove', 1, 12), ('cove', 1, 80))
    as hours (spot, step, lead_h);

create temp view table_truth as
select spot, hour_at(hours) as valid_at, channel
from (values ('cove', 0, 'hs'), ('cove', 6, 'hs'), ('reef', 6, 'hs'), ('reef', 384, 'surf'))
    as observations (spot, hours, channel);

insert into main.grade_records
select * replace ('table' as grade_id, 'by hand' as program, null as reward, null as software)
from main.grade_records
where grade_id = 'keen-v1';

insert into main.grade_coverage values ('table', 'surf', 8, 6, 5), ('table', 'hs', 16, 0, 0);

-- Two labels in the store. `office` forecasts each day's highest surf on a shore, with its
-- uncertainty, and amends one forecast. `model` forecasts hours at a spot and at a buoy.
insert into main.lodged_forecasts by name
with office as (
    select
        'office' as label,
        'north shore' as place,
        'surf' as channel,
        hour_at(hours) as issued_at,
        hour_at(hours + 1) as valid_from,
        hour_at(hours + 25) as valid_to,
        unnest(if(step = 1, [1, 2], [1])) as version,
        4 * step + 5 as middle_ft
    from issues
),

forecasts as (
    select
        * exclude (middle_ft),
        middle_ft + version as forecast,
        middle_ft - 2 as range_low,
        middle_ft + 4 as range_high,
        [{ 'level': 0.9, 'amount': middle_ft + 5 }] as quantiles,
        [middle_ft - 1, middle_ft + 3] as members,
        [{ 'threshold': 15, 'is_strict': false, 'probability': middle_ft / 25 }] as probabilities
    from office
    union all by name
    select
        'model' as label,
        place,
        channel,
        hour_at(hours) as issued_at,
        hour_at(hours + 6) as valid_from,
        valid_from as valid_to,
        1 as version,
        usual + step as forecast
    from issues
    cross join (values ('reef', 'surf', 13), ('buoy B', 'hs', 1)) as series (place, channel, usual)
)

select
    *,
    'fixture' as source,
    issued_at as lodged_at,
    false as is_late,
    false as is_void,
    1 as ingest_number
from forecasts;

-- A graded program stands beside them.
set variable verify_labels = ['office', 'model', 'keen'];

-- What is being added: a forecast that is held, an amendment, and a new one with a range.
create temp view offered_numbers as
select
    'model' as label,
    'reef' as place,
    'surf' as channel,
    hour_at(hours) as issued_at,
    hour_at(hours + 6) as valid_from,
    valid_from as valid_to,
    statistic,
    cast(null as double) as level,
    cast(amount as double) as amount,
    1 as file_number,
    hour_at(300) as lodged_at
from (values (0, 'value', 13), (264, 'value', 9), (400, 'low', 4), (400, 'high', 6))
    as numbers (hours, statistic, amount);
