-- A text without typography, Markdown or LaTeX: '$\boxed{7.9\,\text{h}}$' is ' 7.9 h '. Where a
-- model did not double a backslash, JSON has made one character of \b, \r or \t.
create macro cyclone.plain(words) as
regexp_replace(
    regexp_replace(
        regexp_replace(
            regexp_replace(
                regexp_replace(cyclone.untypeset(words), '\{([,.])\}|\\(%)|\\!', '\1\2', 'g'),
                '(\\t|\t)imes\b|\\cdot\b', '×', 'g'
            ),
            '\\(approx|simeq|sim)\b', '≈', 'g'
        ),
        '([\w}])~', '\1 ', 'g'
    ),
    '((\\b|\x08)(oxed|oldsymbol|f)\b|(\\t|\t)(ext[a-z]*|hinspace)\b|(\\r|\r)(m|ight)\b'
    || '|\\(math[a-z]+|operatorname|mbox|num|SI|qty|left|q?quad|displaystyle)\b|\\[][(),;: ]'
    || '|</?(b|i|em|strong|code|sup)>|[ ${}*_`])+',
    ' ', 'g'
);
