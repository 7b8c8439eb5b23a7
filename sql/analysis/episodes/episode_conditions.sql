-- The columns in which episodes must agree for their rewards to be pooled or paired.
create macro main.episode_conditions() as
[
    'environment', 'split', 'rules', 'rules_digest', 'data_kind', 'data_digest', 'guidance_kind',
    'limits'
];
