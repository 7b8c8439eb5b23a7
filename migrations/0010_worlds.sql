-- Worlds: oceans that are generated from a task's name and a key. Their rows are never stored here.

-- The installer draws it, since DuckDB's own random numbers are not meant for secrets.
alter table archive_info add column world_key varchar;

-- One row per grade that was made in a world, with all that it takes to make the world again.
create table grade_worlds (
    grade_id varchar not null,
    world_id varchar not null,
    world_key varchar not null,
    generator integer not null
);
