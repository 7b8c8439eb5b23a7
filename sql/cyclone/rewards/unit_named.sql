-- The unit that a text names, as the truth spells it: 'none' for no unit, '' for an unknown one.
-- Case, spaces and punctuation are ignored, so '×10⁴ kt²' is read as '104kt2'.
create macro cyclone.unit_named(words) as
[
    case
        when plain in ('', 'none', 'null', 'na', 'unitless', 'dimensionless') then 'none'
        when plain in ('h', 'hr', 'hrs', 'hour', 'hours') then 'hours'
        when plain in ('nm', 'nmi', 'nauticalmile', 'nauticalmiles') then 'nm'
        when plain in ('%', 'percent', 'pct', 'percentage') then 'percent'
        when regexp_full_match(plain, 'ace(units?)?|x?(104|1e4)x?(kts?|kn|knots?)(2|squared)')
            then '10^4 kt^2'
        else ''
    end
    for plain in [regexp_replace(translate(lower(words), '²⁴', '24'), '[ ^*×·⋅()/._-]', '', 'g')]
][1];
