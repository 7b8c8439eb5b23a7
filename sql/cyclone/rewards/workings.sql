-- One row per response: its reading, and what the numbers in its reasoning show.
create view cyclone.workings as
with stated as (
    select
        *,
        cyclone.numbers_in(reasoning) as numbers
    from cyclone.readings
),

uncopied as (
    select
        *,
        len([g for g in givens if len([n for n in numbers if abs(n - g) <= 0.001 * g]) > 0])
            as givens_cited,
        [n for n in numbers if not list_contains(copyable, n)] as own_numbers
    from stated
),

-- A stray is a number of the reply's own that is neither its answer nor an intermediate.
sorted as (
    select
        u.*,
        [
            i for i in u.intermediates
            if len([n for n in u.own_numbers if cyclone.is_near(n, i)]) > 0
        ] as reached,
        [
            n for n in u.own_numbers
            if n >= k.smallest_intermediate
            and n is distinct from u.stated_number
            and len([i for i in u.intermediates if cyclone.is_near(n, i)]) = 0
        ] as strays
    from uncopied as u cross join cyclone.constants as k
)

select
    *,
    -- Long working has strays, but few of them are the size of a result, as guesses must be.
    len(strays) <= 8 + 4 * len(reached)
    and len([i for i in reached if len([n for n in strays if n between i / 1.5 and i * 1.5]) <= 3])
    > 0 as shows_intermediate
from sorted;
