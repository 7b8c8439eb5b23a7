-- One row per response: its sample's truth, and what its JSON object says.
create view cyclone.readings as
with fields as (
    select
        s.*,
        r.grade_id,
        r.response_id,
        r.is_bare,
        json_keys(r.reply) as reply_keys,
        json_type(r.reply, ['answer', 'unit', 'reasoning']) as kinds,
        [
            cyclone.plain(words)
            for words in json_extract_string(r.reply, ['answer', 'unit', 'reasoning'])
        ] as texts
    from cyclone.responses as r
    inner join cyclone.samples as s on r.sample_id = s.sample_id
),

parts as (
    select
        * exclude (reply_keys, kinds, texts, is_bare),
        list_has_all(reply_keys, ['answer', 'unit', 'reasoning']) as has_keys,
        -- One bare object, with just those keys, each of the type that was asked for.
        is_bare and len(reply_keys) = 3
        and (kinds[1] in ('BIGINT', 'UBIGINT', 'DOUBLE')) = (true_label is null)
        and kinds[2] in ('VARCHAR', 'NULL') and kinds[3] = 'VARCHAR' as is_strict,
        if(kinds[1] in ('ARRAY', 'OBJECT'), null, texts[1]) as answer,
        if(kinds[2] in ('ARRAY', 'OBJECT'), '', cyclone.unit_named(coalesce(texts[2], '')))
            as stated_unit,
        lower(coalesce(texts[3], '')) as reasoning
    from fields
),

spelled as (
    select
        *,
        cyclone.label_phrases(answer) as phrases,
        -- One number, perhaps as text with its unit: '1,234.5' and 'about 42 h', never '40 to 45'.
        regexp_extract(
            lower(answer),
            '^\s*(?:about|approximately|~|≈)?\s*'
            || '([-+]? ?(?:\d{1,3}(?:[, ]\d{3})+|\d*)(?:\.\d+)?(?:e[-+]?\d+)?)(.*)$',
            ['digits', 'rest']
        ) as written
    from parts
)

select
    s.* exclude (phrases, written),
    l.label as stated_label,
    case
        when cyclone.unit_named(s.written.rest) in ('none', s.unit) and s.unit is not null
            then try_cast(translate(s.written.digits, ', ', '') as double)
    end as stated_number
from spelled as s
-- The choices are those that are listed with the true label.
left join cyclone.labels as truth on s.true_label = truth.label
left join cyclone.labels as l
    on truth.task_type = l.task_type and len(s.phrases) > 0 and list_has_all(l.synonyms, s.phrases);
