-- One row per task type and label, with its synonyms as cyclone.label_phrases leaves them.
create view cyclone.labels as
select
    task_type,
    label,
    string_split(synonyms, '|') as synonyms
from (
    values
    ('classify_intensity', 'Tropical Depression', 'tropical depression|depression|td'),
    ('classify_intensity', 'Tropical Storm', 'tropical storm|ts'),
    ('classify_intensity', 'Category 1', 'category 1|category one|category i|1'),
    ('classify_intensity', 'Category 2', 'category 2|category two|category ii|2'),
    ('classify_intensity', 'Category 3', 'category 3|category three|category iii|3'),
    ('classify_intensity', 'Category 4', 'category 4|category four|category iv|4'),
    ('classify_intensity', 'Category 5', 'category 5|category five|category v|5'),
    (
        'intensity_trend', 'rapid intensification',
        'rapid intensification|rapidly intensifying|rapid strengthening|rapidly strengthening|ri'
    ),
    ('intensity_trend', 'rapid weakening', 'rapid weakening|rapidly weakening|rapid decay|rw'),
    (
        'intensity_trend', 'neither',
        'neither|none|steady|no rapid change|neither ri nor rw'
        || '|neither rapid intensification nor rapid weakening'
    ),
    ('wind_field_impact', 'inside', 'inside|within|yes'),
    ('wind_field_impact', 'outside', 'outside|beyond|no'),
    ('advisory_decision', 'Hurricane Warning', 'hurricane warning|hu warning'),
    ('advisory_decision', 'Hurricane Watch', 'hurricane watch|hu watch'),
    ('advisory_decision', 'Tropical Storm Warning', 'tropical storm warning|ts warning'),
    ('advisory_decision', 'Tropical Storm Watch', 'tropical storm watch|ts watch'),
    (
        'advisory_decision', 'No Advisory',
        'no advisory|none|no product|no action|no watch or warning|no watches or warnings'
    )
) as listed (task_type, label, synonyms);
