-- One row per grade, channel and shore.
create view main.skill_by_shore as
select * from main.skill_by(['shore']);
