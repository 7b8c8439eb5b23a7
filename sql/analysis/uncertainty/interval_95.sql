-- The two ends of a 95% interval from bootstrap replicates, or null with under five blocks. Plain
-- percentiles are too narrow for a few blocks, so each is moved outward by the ratio of Student's
-- t to the normal quantile (Abramowitz and Stegun 26.7.5) and by the bias of the variance.
create macro main.interval_95(estimate, percentiles, blocks) as
if(
    blocks < 5,
    null,
    list_transform(
        percentiles,
        lambda percentile: estimate + (percentile - estimate) * sqrt(blocks / (blocks - 1)) * (
            1 + 1.2104 / (blocks - 1) + 1.4401 / pow(blocks - 1, 2) + 1.3040 / pow(blocks - 1, 3)
        )
    )
);
