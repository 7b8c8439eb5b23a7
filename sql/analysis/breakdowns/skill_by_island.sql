-- One row per grade, channel and island.
create view main.skill_by_island as
select * from main.skill_by(['island']);
