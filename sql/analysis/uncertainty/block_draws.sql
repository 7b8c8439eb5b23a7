-- One row per replicate and draw of a bootstrap over blocks numbered from 0. Replicate 0 is the
-- sample itself, and 1,000 more follow. Draws come from MD5, so every DuckDB gives the same ones.
create macro main.block_draws(blocks, seed) as table
with draws as (
    select replicate, unnest(range(blocks)) as draw
    from generate_series(0, 1000) as replicates (replicate)
)

select
    replicate,
    if(
        replicate = 0,
        draw,
        cast('0x' || left(md5(concat_ws(' ', seed, replicate, draw)), 8) as bigint) % blocks
    ) as block
from draws;
