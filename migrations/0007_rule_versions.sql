-- Versions of the rules, a user's own among them, and what shows that one has been edited.

-- One row per version that a user added. Each install lays its files over its parent's again.
create table own_rules (
    rules varchar not null,
    parent varchar not null,
    added_at timestamptz not null,
    files map (varchar, varchar) not null,
    -- Why the last install had to leave it out.
    fault varchar
);

-- One row per version that is installed, or was when a recorded grade was made.
create table rule_versions (
    rules varchar not null,
    parent varchar,
    summary varchar not null,
    is_installed boolean not null,
    rules_digest varchar not null,
    probes_digest varchar not null,
    stages varchar[] not null,
    software_weight double not null,
    skill_weight double not null,
    baselines map (varchar, varchar) not null,
    channels struct(position integer, channel varchar, weight double, unit varchar)[] not null,
    checks struct(
        position integer, check_name varchar, is_gate boolean, expected varchar
    )[] not null
);

-- A hash of the statement as DuckDB gave it back. Each DuckDB words it differently.
alter table installed_sql add column live_digest varchar;
alter table archive_info add column duckdb_version varchar;
