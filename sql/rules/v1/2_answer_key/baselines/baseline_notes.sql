-- One row per baseline: the formula that the prompt gives for it.
create view rules_v1.baseline_notes as
select *
from (
    values
    ('persistence', 'A report counts as its midpoint.'),
    (
        'passthrough',
        'With `b = (hs_m / 0.3048) ** 0.8 * (32.174 ** 0.5 * tp_s / (4 * pi)) ** 0.4`, the face is '
        || '`b * (2.145 if b > 21 else -0.0003 * b**3 + 0.0099 * b**2 - 0.025 * b + 1.0747)`. '
        || 'Its rating is for the last visible wind, or for calm.'
    )
) as notes (baseline, note);
