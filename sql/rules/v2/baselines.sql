-- The list of baselines: version 1's, and two that ignore the guidance.
create macro rules_v2.baselines() as
map_concat(
    rules_v2.baselines(),
    map {
        'climatology': 'is the site''s median for the month in the development years',
        'recent': 'fades over a day from the latest observation to the median of the last 14 days'
    }
);
