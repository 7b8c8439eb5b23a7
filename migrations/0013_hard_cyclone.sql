-- The desk's hard tasks, and the rules that made each of its grades.

-- In both, hour counts from a synoptic time. An advisory's own position comes first in its track.
alter table cyclone.scenarios add column track struct(
    hour double, center struct(lat double, lon double), wind_kt double, radii_nm double[]
)[];
alter table cyclone.scenarios add column best_track struct(
    hour double, center struct(lat double, lon double), wind_kt double, status varchar
)[];
alter table cyclone.scenarios add column verified_hour double;

-- One row per grade.
create table cyclone.grades (
    grade_id varchar not null,
    rules varchar not null,
    -- Null for a grade from release 0.2.0.
    rules_digest varchar
);

insert into cyclone.grades select distinct grade_id, 'v1', null from cyclone.scores;
