-- Measurements, guidance and tides, with raw values: quality control is a view.
-- The loader keeps each table's grain. An index would make guidance slower and far larger.

-- One row per station and time.
create table buoys (
    station_id varchar not null,
    observed_at timestamptz not null,
    available_at timestamptz not null,
    hs_m double,
    tp_s double,
    dir_deg double,
    source varchar
);

-- One row per station and time.
create table winds (
    station_id varchar not null,
    observed_at timestamptz not null,
    available_at timestamptz not null,
    speed_ms double,
    dir_deg double,
    source varchar
);

-- One row per spot and time, in face feet.
create table surf_reports (
    spot varchar not null,
    observed_at timestamptz not null,
    available_at timestamptz not null,
    low_ft double not null,
    high_ft double not null,
    source varchar
);

-- One row per point, model run and hour. Hindsight guidance has no available_at.
create table guidance (
    point_id varchar not null,
    available_at timestamptz,
    valid_at timestamptz not null,
    hs_m double,
    tp_s double,
    dir_deg double,
    swell_hs_m double,
    swell_tp_s double,
    swell_dir_deg double,
    wind_sea_hs_m double,
    wind_sea_tp_s double,
    wind_sea_dir_deg double,
    source varchar
);

-- One row per station and time, above mean lower low water.
create table tides (
    station_id varchar not null,
    valid_at timestamptz not null,
    height_m double not null,
    source varchar
);
