-- Tables of forecasts that were made elsewhere are recorded as grades with no reward.

alter table grade_records alter column reward drop not null;
alter table grade_records alter column software drop not null;
-- They may be scored with no guidance.
alter table grade_pairs alter column passthrough drop not null;
alter table grade_pairs alter column passthrough_error drop not null;
alter table grade_channels alter column passthrough_error_sum drop not null;

-- One row per scored table and channel that has observations.
create table grade_coverage (
    grade_id varchar not null,
    channel varchar not null,
    possible_pairs bigint not null,
    answered_pairs bigint not null,
    pairs bigint not null
);
