-- The list of baselines: version 2's, and the bias correction that any forecaster tries first.
create macro rules_v3.baselines() as
map_concat(
    rules_v3.baselines(),
    map {
        'corrected': 'is passthrough scaled, or turned, by how far off it was over the last 14 '
        || 'days, and blended from the latest observation over the first day'
    }
);
