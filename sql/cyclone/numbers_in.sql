-- The distinct numbers written in a text, without their signs. 1,234.5 is one number.
create macro cyclone.numbers_in(words) as
list_distinct([
    try_cast(replace(token, ',', '') as double)
    for token in regexp_extract_all(
        words, '(?:\d{1,3}(?:,\d{3})+\b|\d+)(?:\.\d+)?(?:[eE][-+]?\d{1,2})?|\.\d+'
    )
]);
