-- One row per grade, channel and hour of lead.
create view main.skill_by_lead as
select * from main.skill_by(['lead_h']);
