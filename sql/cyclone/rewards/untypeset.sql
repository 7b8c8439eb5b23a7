-- A text with plain digits, hyphens and spaces, and none of the characters that cannot be seen.
create macro cyclone.untypeset(words) as
regexp_replace(
    regexp_replace(
        regexp_replace(
            translate(words, '０１２３４５６７８９．，‐‑‒−﹣－', '0123456789.,------'),
            '[\p{Cf}\x{34f}\x{fe00}-\x{fe0f}]', '', 'g'
        ),
        '–(\.?\d)', '-\1', 'g'
    ),
    '\p{Z}', ' ', 'g'
);
