-- What the archive says about itself, and the catalog, which is reloaded from catalog/*.csv.

-- Exactly one row.
create table archive_info (
    archive_id varchar not null,
    -- Raised by every change to the catalog, observations, guidance or tides.
    revision bigint not null,
    -- Null until the first rows arrive. One archive never mixes the two.
    data_kind varchar check (data_kind in ('real', 'synthetic')),
    demo_seed varchar,
    -- The release that installed the views, and hashes of what it installed.
    release varchar,
    sql_fingerprint varchar,
    catalog_fingerprint varchar
);

insert into archive_info (archive_id, revision) values (cast(uuid() as varchar), 0);

-- One row per view or macro that SurfCast installed, so that it never drops an analyst's own.
create table installed_sql (
    name varchar not null,
    kind varchar not null,
    -- A hash of the parsed statement: comments and layout do not change it.
    digest varchar not null
);

create table spots (
    spot varchar not null,
    name varchar not null,
    island varchar not null,
    lat double not null,
    lon double not null,
    shore_normal_deg double not null,
    window_from_deg double not null,
    window_to_deg double not null,
    buoy_id varchar not null,
    wind_station_id varchar not null,
    tide_station_id varchar not null,
    guidance_point_id varchar not null,
    shore varchar not null,
    gnis_id varchar not null,
    gnis_name varchar not null,
    gnis_edition varchar not null
);

create table stations (
    station_id varchar not null,
    kind varchar not null check (kind in ('nearshore', 'offshore', 'wind', 'tide')),
    name varchar not null,
    lat double not null,
    lon double not null,
    cdip_id varchar,
    source varchar not null
);

create table guidance_points (
    point_id varchar not null,
    name varchar not null,
    lat double not null,
    lon double not null,
    hindsight_buoy_id varchar not null,
    source varchar not null
);

create table spot_aliases (
    alias varchar not null,
    spot varchar not null,
    -- 'lifeguard' is a place as the Weather Service's surf observations print it.
    kind varchar not null check (kind in ('name', 'lifeguard')),
    source varchar not null
);
