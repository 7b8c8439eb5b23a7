-- Task draws and recorded grades. While a grade is scored, temporary tables with these names
-- shadow the stored ones, so the rules see that grade alone.

-- One row per task, spot and issue time.
create table task_runs (
    task varchar not null,
    seed bigint not null,
    spot varchar not null,
    issue_time timestamptz not null
);

-- One row per grade.
create table grade_records (
    grade_id varchar primary key,
    graded_at timestamptz not null,
    program varchar not null,
    submission_sha256 varchar not null,
    -- Null where the caller chose the spots and issue times.
    task varchar,
    reward double not null,
    software double not null,
    forecast_skill double not null,
    gate_open boolean not null,
    rules varchar not null,
    rules_digest varchar not null,
    archive_revision bigint not null,
    data_kind varchar not null,
    guidance_kind varchar not null,
    isolation varchar not null,
    release varchar not null,
    -- The grade whose stored forecasts were scored again to make this one.
    rescored_from varchar
);

-- One row per run: what it was asked and what the runner saw. Run ids count in run order.
create table grade_runs (
    grade_id varchar not null,
    run_id integer not null,
    spot varchar not null,
    issue_time timestamptz not null,
    guidance_kind varchar not null,
    -- Null for a backtest run. Conformance probes that are compared share a group.
    probe varchar,
    probe_group integer,
    probe_step integer,
    probe_given varchar,
    outcome varchar not null,
    outcome_detail varchar,
    tried_socket boolean not null,
    seconds double not null,
    -- Why the output is not a JSON object with a list of hours, where it is not.
    unreadable varchar,
    printed_spot varchar,
    printed_issue_time timestamptz,
    printed_hours integer
);

-- One row per run and entry of `hours`. A value that is missing or of the wrong type is null.
create table grade_forecasts (
    grade_id varchar not null,
    run_id integer not null,
    -- The entry's place in the list, from 1. In a run that passes, that is its lead.
    lead_h integer not null,
    valid_at timestamptz,
    face_ft double,
    hawaiian_ft double,
    hs_m double,
    tp_s double,
    dir_deg double,
    rating double
);
