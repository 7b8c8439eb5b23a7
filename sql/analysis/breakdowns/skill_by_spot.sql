-- One row per grade, channel and spot.
create view main.skill_by_spot as
select * from main.skill_by(['spot']);
