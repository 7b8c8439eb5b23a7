-- The list of baselines, as a map from each name to what the prompt and the report say of it.
-- Each is a column of baseline_values.
create macro rules_v1.baselines() as
map {
    'persistence': 'holds the latest observation',
    'passthrough': 'is the guidance untouched, with a face from Caldwell and Aucan''s (2007) '
    || 'formula that ignores direction and site'
};
