-- The tropical cyclone forecast desk. It shares nothing with the surf tables.

create schema if not exists cyclone;

-- One row per sample: its numbers exactly as the prompt prints them. What a task type does not
-- use is null. Latitudes are degrees north and longitudes degrees east.
create table cyclone.scenarios (
    sample_id varchar not null,
    task_type varchar not null,
    system_prompt varchar not null,
    user_prompt varchar not null,
    -- Six hours apart, oldest first.
    winds_kt double[],
    -- The latest sustained wind, where it is reported in km/h or mph.
    reported_wind double,
    reported_unit varchar,
    pressure_hpa double,
    center struct(lat double, lon double),
    city struct(lat double, lon double),
    speed_kt double,
    distance_km double,
    -- Of 34 kt winds: NE, SE, SW, NW.
    radii_nm double[],
    forecasts struct(
        lead_h integer,
        forecast struct(lat double, lon double),
        observed struct(lat double, lon double)
    )[]
);

-- One row per sample: its truth, as cyclone.truths gave it.
create table cyclone.samples (
    sample_id varchar not null,
    task_type varchar not null,
    -- One of these two is null.
    true_number double,
    true_label varchar,
    unit varchar,
    givens double[] not null,
    intermediates double[] not null,
    -- What a reply can write down without working anything out.
    copyable double[] not null,
    tolerance double not null,
    plausible_range double[] not null
);

-- One row per grade and response. A sample that got no response has a row with none.
create table cyclone.responses (
    grade_id varchar not null,
    response_id integer not null,
    sample_id varchar not null,
    response varchar,
    -- The JSON object found in the response, and whether the response is that and nothing else.
    reply varchar,
    is_bare boolean not null
);

-- One row per grade and response, as cyclone.rewards gave it.
create table cyclone.scores (
    grade_id varchar not null,
    response_id integer not null,
    sample_id varchar not null,
    task_type varchar not null,
    reward double not null,
    answer_accuracy double not null,
    reasoning_grounding double not null,
    format_compliance double not null,
    unit_accuracy double not null,
    physical_plausibility double not null
);
