-- One row per grade, channel and class of reported surf.
create view main.skill_by_surf_size as
select * from main.skill_by(['surf_size']);
