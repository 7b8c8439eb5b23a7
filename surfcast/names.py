"""The names of spots, splits and tasks, which can be checked with no archive."""

import csv
import re
from collections.abc import Iterable
from functools import cache
from importlib import resources

from surfcast.contract import SPLIT_YEARS
from surfcast.errors import InputError, did_you_mean

QUARTERS = (1, 2, 3, 4)
MAX_MIXED_LISTED = 10_000


def _catalog_rows(table: str) -> list[dict[str, str]]:
    text = (resources.files("surfcast") / "catalog" / f"{table}.csv").read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


@cache
def spot_slugs() -> tuple[str, ...]:
    return tuple(sorted(row["spot"] for row in _catalog_rows("spots")))


def _likely_slug(name: str) -> str:
    aliases = {row["alias"].lower(): row["spot"] for row in _catalog_rows("spot_aliases")}
    return aliases.get(name.lower(), name)


def require_spots(spots: Iterable[str]) -> None:
    for spot in spots:
        if spot not in spot_slugs():
            suggestion = did_you_mean(_likely_slug(spot), spot_slugs())
            raise InputError(f"There is no spot {spot!r}.{suggestion} `surfcast spots` lists them.")


def require_split(split: str) -> None:
    if split not in SPLIT_YEARS:
        raise InputError(f"There is no split {split!r}. Use {' or '.join(SPLIT_YEARS)}.")


def task_name(split: str, spot: str, quarter: int) -> str:
    return f"{split}_{spot}_q{quarter}"


def mixed_task_name(split: str, number: int) -> str:
    return f"{split}_mixed_{number}"


def parse_mixed_name(name: str) -> tuple[str, int] | None:
    """The split and number of a name such as train_mixed_7, or None if it is not a mixed task's."""
    if not (match := re.fullmatch(rf"({'|'.join(SPLIT_YEARS)})_mixed(?:_(.*))?", name)):
        return None
    if not re.fullmatch("0|[1-9][0-9]{0,99}", match[2] or ""):
        raise InputError(
            f"There is no task {name[:120]!r}. A mixed task ends in a whole number of up to 100 "
            f"digits with no leading zero, as {match[1]}_mixed_7 does."
        )
    return match[1], int(match[2])


def require_mixed_count(count: int) -> None:
    if not 0 <= count <= MAX_MIXED_LISTED:
        raise InputError(
            f"Up to {MAX_MIXED_LISTED:,} mixed tasks can be listed at once. Any other can be named."
        )


def require_task_name(name: str) -> None:
    if not parse_mixed_name(name):
        parse_task_name(name)


def parse_task_name(name: str) -> tuple[str, str, int]:
    """The split, spot and quarter of a published name such as test_ehukai_q1."""
    tasks = {
        task_name(split, spot, quarter): (split, spot, quarter)
        for split in SPLIT_YEARS
        for spot in spot_slugs()
        for quarter in QUARTERS
    }
    if name in tasks:
        return tasks[name]
    meant = re.sub("(?<=_).+(?=_)", lambda spot: _likely_slug(spot[0]), name)
    raise InputError(
        f"There is no task {name!r}.{did_you_mean(meant, tasks)} `surfcast tasks` lists them."
    )
