-- Episodes with their turns, tool calls and programs, and grades that keep no pairs.

-- One row per episode, however it ended.
create table episode_records (
    episode_id varchar not null,
    run varchar,
    model varchar not null,
    task varchar not null,
    rollout integer,
    reason varchar not null,
    -- Null where the infrastructure failed, and 0 where the model did.
    reward double,
    grade_id varchar,
    submission_sha256 varchar,
    reason_detail varchar,
    turns integer,
    tool_calls integer not null,
    prompt_tokens bigint,
    completion_tokens bigint,
    started_at timestamptz not null,
    seconds double not null,
    driver varchar not null,
    max_turns integer,
    sampling varchar,
    practice integer not null,
    limits varchar not null,
    rules varchar not null,
    rules_digest varchar not null,
    data_kind varchar not null,
    guidance_kind varchar not null,
    data_digest varchar not null,
    draw_digest varchar not null,
    release varchar not null
);

-- One row per episode and reply of the model's.
create table episode_turns (
    episode_id varchar not null,
    turn integer not null,
    finish_reason varchar,
    prompt_tokens bigint,
    completion_tokens bigint,
    seconds double not null,
    said varchar,
    reasoning varchar
);

-- One row per episode and tool call.
create table episode_calls (
    episode_id varchar not null,
    call_number integer not null,
    turn integer,
    tool varchar not null,
    is_error boolean not null,
    seconds double not null,
    arguments varchar,
    result varchar
);

-- One row per submission, file and piece of it. Each commit rewrites a table's last rows, so a
-- large file in one row would slow every later episode.
create table submission_parts (
    submission_sha256 varchar not null,
    path blob not null,
    part integer not null,
    content blob not null
);

-- One row per grade that has no rows in grade_runs, grade_forecasts or grade_pairs. The rules start
-- from grade_runs, so they pass over it and do not take its runs for failures.
create table lean_grades (
    grade_id varchar not null,
    runs_id varchar not null,
    runs struct(run_id integer, spot varchar, issue_time timestamptz, outcome varchar)[] not null
);
