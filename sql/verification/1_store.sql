-- The store: how the rows of a file become lodged forecasts.
--
-- A forecast is what one label said of one place, channel and time, at one issue time. Nothing in
-- the store is overwritten: a forecast that is given again with other numbers is an amendment, and
-- is kept beside the first as its next version.
--
-- In: offered_numbers, the rows that are being added.
--
-- Out: offered_forecasts, which `forecasts add` inserts into lodged_forecasts, and labels.

-- One row per place that a forecast can be for, and site that verifies it. A shore has every spot
-- that faces that way, on one island or on all of them.
create view main.place_sites as
select place, site
from (
    select site, unnest([site, shore || ' shore', island || ' ' || shore || ' shore']) as place
    from main.sites
)
where place is not null;

-- One row per number in the files that are being added. This view is empty, and only gives the
-- columns. While files are added, their rows take its place. The statistic is 'value', 'low' or
-- 'high' (whose level is the range's coverage), 'quantile', 'member' (whose level is its number),
-- or 'reaching' or 'passing' (whose amount is a threshold, and whose level is its probability).
create view main.offered_numbers as
select
    cast(null as varchar) as label,
    cast(null as varchar) as place,
    cast(null as varchar) as channel,
    cast(null as timestamptz) as issued_at,
    cast(null as timestamptz) as valid_from,
    cast(null as timestamptz) as valid_to,
    cast(null as varchar) as statistic,
    cast(null as double) as level,
    cast(null as double) as amount,
    cast(null as integer) as file_number,
    cast(null as timestamptz) as lodged_at
limit 0;

-- The numbers of a list that are of some statistics, or null if there are none.
create macro main.numbers_of(numbers, statistics) as
nullif(list_filter(numbers, lambda number: list_contains(statistics, number.statistic)), []);

-- The mean of an ensemble's members, which for directions is the circular mean.
create macro main.ensemble_mean(channel, members) as
if(
    channel = 'dir',
    (
        360 + degrees(
            atan2(
                list_sum(list_transform(members, lambda member: sin(radians(member)))),
                list_sum(list_transform(members, lambda member: cos(radians(member))))
            )
        )
    ) % 360,
    list_avg(members)
);

-- One row per forecast in the files that are being added, with any fault that stops them. Its
-- single value is the one stated, or else its median, its members' mean or its range's middle.
create view main.gathered_forecasts as
with forecasts as (
    select
        columns(['label', 'place', 'channel', 'issued_at', 'valid_from', 'valid_to', 'lodged_at']),
        min(file_number) as file_number,
        min(if(statistic = 'value', amount, null)) as least_stated,
        max(if(statistic = 'value', amount, null)) as stated,
        max(abs(amount)) as largest
    from main.offered_numbers
    group by all
),

-- Lists are slow to build, so only the forecasts that state their uncertainty get any.
uncertain as (
    select
        columns(['label', 'place', 'channel', 'issued_at', 'valid_from', 'valid_to', 'lodged_at']),
        list_sort(list_distinct(list(struct_pack(statistic, level, amount)))) as numbers
    from main.offered_numbers
    where statistic <> 'value'
    group by all
),

sorted as (
    select
        *,
        main.numbers_of(numbers, ['low'])[1].amount as range_low,
        main.numbers_of(numbers, ['high'])[1].amount as range_high,
        main.numbers_of(numbers, ['low'])[1].level as stated_coverage,
        list_transform(
            main.numbers_of(numbers, ['quantile']),
            lambda number: { 'level': number.level, 'amount': number.amount }
        ) as quantiles,
        list_sort(
            list_transform(main.numbers_of(numbers, ['member']), lambda number: number.amount)
        ) as members,
        list_transform(
            main.numbers_of(numbers, ['reaching', 'passing']),
            lambda number: {
                'threshold': number.amount,
                'is_strict': number.statistic = 'passing',
                'probability': number.level
            }
        ) as probabilities,
        -- What each number is an answer to. Two answers to the same thing disagree.
        list_transform(
            numbers,
            lambda number: number.statistic || case
                when number.statistic in ('low', 'high') then 0
                when number.statistic in ('reaching', 'passing') then number.amount
                else number.level
            end
        ) as questions
    from uncertain
),

summarised as (
    select
        * exclude (numbers, questions),
        coalesce(
            list_filter(quantiles, lambda quantile: quantile.level = 0.5)[1].amount,
            main.ensemble_mean(channel, members),
            if(channel = 'dir', null, (range_low + range_high) / 2)
        ) as middle,
        list_unique(questions) < len(questions) as answers_disagree
    from sorted
)

select
    * exclude (least_stated, stated, largest, middle, answers_disagree, top),
    coalesce(stated, middle) as forecast,
    coalesce(
        main.value_fault(
            least_stated < stated or answers_disagree,
            main.is_impossible(channel, forecast, top) or main.is_impossible(channel, largest, top),
            if(channel = 'rating', stated, null)
        ),
        case
            when (range_low is null) <> (range_high is null)
                then 'its range has only one end. Give both, or neither'
            when range_low > range_high and channel <> 'dir'
                then 'the low end of its range is above the high end. Swap them'
            when starts_with(place, 'buoy ') and channel in ('surf', 'rating')
                then 'a buoy measures no surf or rating. For its wave height, name the column hs_m'
        end
    ) as fault
from forecasts
left join summarised using (label, place, channel, issued_at, valid_from, valid_to, lodged_at)
cross join (select main.highest_values() as top);

-- One row per forecast in the files that are being added, as it would be lodged. One that
-- is_held has the same numbers as a version in the store, and is not lodged again.
--
-- An amendment is void, and never verified, if its author could have seen the observation: that is,
-- if it was lodged after its valid time began. Past forecasts that are replayed are all late, so an
-- amendment to one of those is void only if the archive already had the observation.
create view main.offered_forecasts as
with held as materialized (
    select
        columns(['label', 'place', 'channel', 'issued_at', 'valid_from', 'valid_to']),
        version,
        lodged_at,
        hash(forecast, range_low, range_high, stated_coverage, quantiles, members, probabilities)
            as numbers
    from main.lodged_forecasts
    where removed_in is null
        and label in (select distinct label from main.offered_numbers)
        and channel in (select distinct channel from main.offered_numbers)
        and issued_at in (select distinct issued_at from main.offered_numbers)
),

earlier as (
    select
        columns(['label', 'place', 'channel', 'issued_at', 'valid_from', 'valid_to']),
        max(version) as last_version,
        min(lodged_at) as first_lodged_at,
        list(numbers) as versions
    from held
    group by all
),

latest_records as (
    select station_id as buoy_id, null as spot, max(observed_at) as observed_at
    from main.buoys
    -- Only an amendment needs these, and no earlier record can bear on one.
    where observed_at >= (select rules_v1.hours_after(min(valid_from), -1) from held)
    group by station_id
    union all
    select null, spot, max(observed_at) from main.surf_reports group by spot
),

observed_places as (
    select place, rules_v1.nearest_hour(max(observed_at)) as observed_until
    from main.place_sites
    inner join main.sites using (site)
    inner join latest_records as latest
        on sites.buoy_id = latest.buoy_id or sites.spot = latest.spot
    group by place
)

select
    offered.*,
    coalesce(last_version, 0) + 1 as version,
    if(
        versions is null,
        false,
        list_contains(
            versions,
            hash(
                forecast, range_low, range_high, stated_coverage, quantiles, members, probabilities
            )
        )
    ) as is_held,
    lodged_at > valid_to as is_late,
    last_version is not null and lodged_at >= valid_from and (
        first_lodged_at < valid_from
        or coalesce(observed_until >= rules_v1.nearest_hour(valid_from), false)
    ) as is_void
from main.gathered_forecasts as offered
left join earlier using (label, place, channel, issued_at, valid_from, valid_to)
left join observed_places using (place);

-- One row per label in the store: what has been lodged under it.
create view main.labels as
select
    label,
    count(*) filter (where version = 1) as forecasts,
    count(*) filter (where version > 1) as amendments,
    count(*) filter (where is_late) as lodged_late,
    count(distinct place) as places,
    list_sort(list(distinct channel)) as channels,
    min(issued_at) as first_issued_at,
    max(issued_at) as last_issued_at,
    max(lodged_at) as last_lodged_at
from main.lodged_forecasts
where removed_in is null
group by label;
