-- One row per file that was ingested. The same bytes read the same way are recorded once.
create table source_files (
    file_number bigint not null,
    -- The file's path, or the URL that it came from.
    origin varchar not null,
    sha256 varchar not null,
    -- The same name as in the `source` column of the rows that it gave.
    format varchar not null,
    -- What the file did not say about itself, as JSON.
    options varchar not null,
    -- The stations, spots or guidance points that it has rows for, and the times that they span.
    ids varchar[] not null,
    first_at timestamptz,
    last_at timestamptz,
    rows_read bigint not null,
    rows_kept bigint not null,
    -- Counts by reason. They add up to rows_read - rows_kept.
    rows_dropped map (varchar, bigint) not null,
    ingested_at timestamptz not null
);
