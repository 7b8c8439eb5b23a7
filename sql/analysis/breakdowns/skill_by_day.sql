-- One row per grade, channel and day of lead.
create view main.skill_by_day as
select * from main.skill_by(['lead_day']);
