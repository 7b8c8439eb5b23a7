-- What rules v3 pay for in place of forecast skill. Null under rules that have no credit.
alter table grade_records add column forecast_credit double;
