"""Which years an archive's data could grade, for when its own years give no task."""

from collections.abc import Sequence
from itertools import groupby

from surfcast import archive
from surfcast.archive import Connection, Years
from surfcast.grading.draws import read_quarter_of, why_no_task
from surfcast.names import QUARTERS


def _years_in(connection: Connection, rows: str, time_column: str) -> set[int]:
    query = f"select distinct year(make_timestamp(epoch_us({time_column}))) from {rows}"
    return {year for (year,) in connection.execute(query).fetchall()}


def _has_task(connection: Connection, year: int) -> bool:
    quarters = (read_quarter_of(connection, year, quarter) for quarter in QUARTERS)
    return any(not why_no_task(data) for quarter in quarters for data in quarter.values())


def _as_ranges(years: Sequence[int]) -> str:
    """Sorted years, written like "2010-2014, 2016"."""
    ranges = []
    for _, numbered in groupby(enumerate(years), lambda pair: pair[1] - pair[0]):
        first, *later = (year for _, year in numbered)
        ranges.append(f"{first}-{later[-1]}" if later else str(first))
    return ", ".join(ranges)


def other_years_advice(connection: Connection) -> str:
    """Sentences that name the years with tasks, or none if no other years would do better."""
    reported = _years_in(connection, "main.surf_reports", "observed_at")
    observed = reported | _years_in(connection, "main.buoys", "observed_at")
    candidates = observed & _years_in(connection, "main.guidance", "valid_at")
    usable = [year for year in sorted(candidates) if _has_task(connection, year)]
    own = archive.years(connection)
    are_own_years_best = own.train in usable and set(usable) <= {own.train, own.test}
    if not usable or are_own_years_best:
        return ""
    # Surf is the largest part of skill, so years with reports of it come first.
    with_surf = [year for year in usable if year in reported]
    choices = with_surf if len(with_surf) > 1 else usable
    better = Years(*choices[-2:]) if len(choices) > 1 else Years(choices[0], choices[0] + 1)
    surf = f", and has surf reports in {_as_ranges(with_surf)}" if with_surf else ""
    return (
        f"The archive's years are {own.train} and {own.test}, but its data would give tasks in "
        f"{_as_ranges(usable)}{surf}. To use those, run "
        f"`surfcast init --train-year {better.train} --test-year {better.test}`."
    )
