-- What the rules made of each grade's runs. Scoring shadows these as it does the grade tables.

-- One row per run: whether its output keeps the contract.
create table grade_verdicts (
    grade_id varchar not null,
    run_id integer not null,
    gave_forecast boolean not null,
    schema_fault varchar,
    horizon_fault varchar,
    failed boolean not null
);

-- One row per grade and conformance check.
create table grade_checks (
    grade_id varchar not null,
    check_name varchar not null,
    passed boolean not null,
    detail varchar not null
);

-- One row per backtest run, channel and observation.
create table grade_pairs (
    grade_id varchar not null,
    run_id integer not null,
    channel varchar not null,
    lead_h integer not null,
    -- Equal, except for a lifeguard range.
    truth_low double not null,
    truth_high double not null,
    -- Null for a failed run, whose error is charged.
    forecast double,
    persistence double not null,
    passthrough double not null,
    error double not null,
    persistence_error double not null,
    passthrough_error double not null,
    -- Null under rules v1, which has two baselines.
    climatology double,
    recent double,
    climatology_error double,
    recent_error double
);

-- One row per grade and channel that has pairs.
create table grade_channels (
    grade_id varchar not null,
    channel varchar not null,
    pairs bigint not null,
    error_sum double not null,
    persistence_error_sum double not null,
    passthrough_error_sum double not null,
    skill double not null,
    skill_unclipped double not null,
    -- As the contract gives it, and rescaled over the channels that have pairs.
    weight double not null,
    effective_weight double not null,
    -- Null under rules v1.
    climatology_error_sum double,
    recent_error_sum double
);
