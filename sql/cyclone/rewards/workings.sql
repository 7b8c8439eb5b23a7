-- One row per response: its reading, and what the numbers in its reasoning show.
create view cyclone.workings as
with both_ways as (
    select
        *,
        cyclone.numbers_in(reasoning) as apart,
        cyclone.numbers_in(regexp_replace(reasoning, '(\d)[ ''’](\d{3})\b', '\1,\2', 'g'))
            as joined
    from cyclone.readings
),

-- '62 991' may be one number or two, so the reply gets the reading that shows more.
stated as (
    select
        * exclude (apart, joined),
        if(
            len(cyclone.values_near(intermediates, joined))
            > len(cyclone.values_near(intermediates, apart)),
            joined, apart
        ) as numbers
    from both_ways
),

uncopied as (
    select
        * exclude (givens, copyable, numbers),
        len([g for g in givens if len([n for n in numbers if abs(n - g) <= 0.001 * g]) > 0])
            as givens_cited,
        -- Neither copied, nor the answer said again.
        [
            n for n in numbers
            if not list_contains(copyable, n) and cyclone.is_near(n, stated_number) is not true
        ] as own_numbers
    from stated
),

-- A stray is a number of the reply's own that could be a guess at an intermediate, and is wrong.
sorted as (
    select
        u.* exclude (intermediates, own_numbers),
        cyclone.values_near(u.intermediates, u.own_numbers) as reached,
        [
            n for n in u.own_numbers
            if n between k.smallest_intermediate and 3 * list_max(u.intermediates)
            and len([i for i in u.intermediates if cyclone.is_near(n, i)]) = 0
        ] as strays
    from uncopied as u cross join cyclone.constants as k
)

select
    * exclude (reached, strays),
    -- Long working has strays too, but it has more results to show, and few strays crowd them.
    len(strays) <= 6 * len(reached)
    and len([i for i in reached if len([n for n in strays if n between i / 1.5 and i * 1.5]) <= 3])
    > 0 as shows_intermediate
from sorted;
