-- The phrases of a label answer, less the words that say nothing about which label it is.
-- 'A Cat-3 major hurricane (105 kt)' gives ['category 3']. A hedge or a negation keeps its extra
-- words, so it equals no synonym.
create macro cyclone.label_phrases(answer) as
list_filter(
    [
        trim(regexp_replace(phrase, '\s+', ' ', 'g'))
        for phrase in regexp_split_to_array(
            regexp_replace(
                regexp_replace(
                    regexp_replace(lower(answer), '\b-|- |\.\B|[_*"–—]', ' ', 'g'),
                    '(?:(?:major )?hurricane[\s(,:]*)?\b(?:category|cat|c)[\s.]*(\d|\b[a-z]+)\b'
                    || '(?:[\s(,]*(?:major hurricane|hurricane|major)\b)?',
                    ' category \1 ', 'g'
                ),
                '[-+~]?\b\d+(?:\.\d+)? ?(?:kt|knots?|mph|km/h|nm|h|hours)\b'
                || '|\b(?:[ns][ew] quadrant|the (?:storm|city)|a|an|the|it|is|in|of|on|with|issue'
                || '|saffir simpson|scale|winds?|field|radius)\b',
                ' ', 'g'
            ),
            '[(),;:]'
        )
    ],
    lambda phrase: phrase != ''
);
