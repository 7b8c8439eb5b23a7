-- One row per grade, channel and season.
create view main.skill_by_season as
select * from main.skill_by(['season']);
