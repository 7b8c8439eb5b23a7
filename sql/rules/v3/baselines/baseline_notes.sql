-- One row per baseline: the formula that the prompt gives for it.
create view rules_v3.baseline_notes as
select * from rules_v3.baseline_notes

union all

values (
    'corrected',
    'It is `recent`''s formula, with `passthrough * sum(observed) / sum(passthrough)` as the '
    || '`middle`, summed over the visible observations at their nearest hours. Direction adds the '
    || 'circular mean of `observed - passthrough`. The rating is of its own face and period, with '
    || 'the mean of the visible winds'' terms.'
);
