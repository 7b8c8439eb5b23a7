-- One row: the other numbers that the probes' folders are made from.
create view rules_v1.probe_constants as
select
    2 as spots_per_probe,
    1.4e0 as ordinary_from_m,
    1e0 as ordinary_span_m,
    11e0 as ordinary_from_s,
    4e0 as ordinary_span_s,
    0.3e0 as ordinary_wander,
    0.85e0 as exposed_share,
    0.12e0 as shadowed_share,
    4.5e0 as face_ft_per_m;
