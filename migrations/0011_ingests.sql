-- What it takes to undo an ingest, and to tell a user's rows of the catalog from the package's.

-- One row per command that brought data in, and has not been undone.
create table ingests (
    ingest_number bigint not null,
    command varchar not null,
    file_numbers bigint[] not null,
    ingested_at timestamptz not null
);

-- One row per change that an ingest made to one data table, in order.
create table ingest_steps (
    step bigint not null,
    ingest_number bigint not null,
    data_table varchar not null,
    -- Null for computed rows, and for a withdrawal.
    file_number bigint,
    -- A withdrawal takes back what a file gave under other options.
    is_withdrawal boolean not null,
    -- The ingest that withdrew it, if one has.
    withdrawn_in bigint
);

-- One row per step, id and model run. The data tables' columns are a released interface, and a
-- list of even times takes almost no room.
create table written_rows (
    step bigint not null,
    id varchar not null,
    run_at timestamptz,
    times timestamptz[] not null
);

-- One row per row that a step replaced or removed.
create table displaced_rows (
    step bigint not null,
    id varchar not null,
    run_at timestamptz,
    row_at timestamptz not null,
    available_at timestamptz,
    measurements double[] not null,
    source varchar
);

-- One row per row of the catalog that came with SurfCast. Any other is the user's own.
create table packaged_catalog (
    catalog_table varchar not null,
    id varchar not null
);

alter table spots alter column gnis_id drop not null;
alter table spots alter column gnis_name drop not null;
alter table spots alter column gnis_edition drop not null;

-- When the user last changed the catalog. A file that was read before may now give more rows.
alter table archive_info add column catalog_changed_at timestamptz;
