-- The rows of a table of forecasts, while it is scored. A temporary view then takes the place of
-- this one, which has none.
create view main.offered_hours as
select
    cast(null as varchar) as spot,
    cast(null as timestamptz) as issue_time,
    cast(null as timestamptz) as valid_at,
    cast(null as double) as lead_h,
    cast(null as double) as face_ft,
    cast(null as double) as hawaiian_ft,
    cast(null as double) as hs_m,
    cast(null as double) as tp_s,
    cast(null as double) as dir_deg,
    cast(null as double) as rating,
    cast(null as varchar) as guidance_kind
limit 0;
