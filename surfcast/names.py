"""The names of spots, splits, tasks and years, which can be checked with no archive.

`known` is the spots of an archive, and by default the packaged ones.
"""

import csv
import difflib
import re
from collections.abc import Collection, Iterable
from functools import cache
from importlib import resources
from typing import Any

from surfcast.contract import LEVELS, SPLIT_YEARS
from surfcast.errors import InputError, did_you_mean

QUARTERS = (1, 2, 3, 4)
# The worlds that episodes are played on when nothing else is asked for.
DEFAULT_LEVEL = "wild"
# `wild` is of difficulty 1. Each lower difficulty is a level too, named by its per cent.
_WILD_DIFFICULTIES = {f"wild{percent}": percent / 100 for percent in range(100)} | {"wild": 1.0}
ALL_LEVELS = tuple(dict.fromkeys([*LEVELS, *_WILD_DIFFICULTIES]))
_USUAL_WORLD_COUNT = 16
MAX_MIXED_LISTED = 10_000
MAX_WORLD_KEY_CHARS = 200
MAX_LABEL_CHARS = 200
WORLDS_NEED_NO_DATA = "A world, such as train_wild_0, is a task that every archive can grade."


def _catalog_rows(table: str) -> list[dict[str, str]]:
    text = (resources.files("surfcast") / "catalog" / f"{table}.csv").read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


@cache
def spot_slugs() -> tuple[str, ...]:
    return tuple(sorted(row["spot"] for row in _catalog_rows("spots")))


def _likely_slug(name: str, known: Collection[str] = ()) -> str:
    """The slug of the spot that has the nearest slug, name or alias, or else `name` itself."""
    slugs = {row["name"].lower(): row["spot"] for row in _catalog_rows("spots")}
    slugs |= {row["alias"].lower(): row["spot"] for row in _catalog_rows("spot_aliases")}
    slugs |= {slug: slug for slug in known or spot_slugs()}
    nearest = difflib.get_close_matches(name[:100].lower(), slugs, n=1, cutoff=0.8)
    return slugs[nearest[0]] if nearest else name


def require_spots(spots: Iterable[str], known: Collection[str] = ()) -> None:
    for spot in spots:
        if spot not in (known or spot_slugs()):
            suggestion = did_you_mean(_likely_slug(spot, known), known or spot_slugs())
            raise InputError(f"There is no spot {spot!r}.{suggestion} `surfcast spots` lists them.")


def require_split(split: str) -> None:
    if split not in SPLIT_YEARS:
        raise InputError(f"There is no split {split!r}. Use {' or '.join(SPLIT_YEARS)}.")


def _require_level(level: str) -> None:
    if level not in ALL_LEVELS:
        raise InputError(f"There is no level {level!r}. Use {', '.join(LEVELS)}.")


def wild_level(difficulty: float) -> str:
    """The level of a difficulty from 0 to 1, to the nearest per cent: 0.4 is wild40."""
    if not 0 <= difficulty <= 1:
        raise InputError(f"A difficulty is a number from 0 to 1, not {difficulty}.")
    percent = round(100 * difficulty)
    return "wild" if percent == 100 else f"wild{percent}"


def difficulty_of(level: str) -> float | None:
    """A wild level's difficulty, from 0 to 1. The other levels have none."""
    return _WILD_DIFFICULTIES.get(level)


def task_name(split: str, spot: str, quarter: int) -> str:
    return f"{split}_{spot}_q{quarter}"


def mixed_task_name(split: str, number: int) -> str:
    return f"{split}_mixed_{number}"


def parse_mixed_name(name: str) -> tuple[str, int] | None:
    """The split and number of a name such as train_mixed_7, or None if it is not a mixed task's."""
    parts = _parse_numbered(name, ["mixed"])
    if parts is None:
        return None
    split, _, number = parts
    return split, number


def parse_world_name(name: str) -> tuple[str, str, int] | None:
    """The split, level and number of a name such as train_hard_17, or None if it is no world's."""
    return _parse_numbered(name, ALL_LEVELS)


def _parse_numbered(name: str, kinds: Iterable[str]) -> tuple[str, str, int] | None:
    pattern = rf"({'|'.join(SPLIT_YEARS)})_({'|'.join(kinds)})(?:_(.*))?"
    match = re.fullmatch(pattern, name)
    if not match:
        return None
    split, kind, number = match.groups(default="")
    if not re.fullmatch("0|[1-9][0-9]{0,99}", number):
        raise InputError(
            f"There is no task {name[:120]!r}. Such a task ends in a whole number of up to 100 "
            f"digits with no leading zero, as {split}_{kind}_7 does."
        )
    return split, kind, int(number)


def world_names(split: str, level: str, count: int) -> list[str]:
    """A split's first `count` worlds of a level. A count of 0 means the usual number."""
    require_split(split)
    require_mixed_count(count)
    _require_level(level)
    return [f"{split}_{level}_{number}" for number in range(count or _USUAL_WORLD_COUNT)]


def level_to_list(
    level: str | None, mixed: int, published: bool, difficulty: float | None = None
) -> str | None:
    """The level of the worlds that a split lists for episodes, or None for the archive's tasks."""
    if difficulty is not None:
        if published or level not in (None, "wild"):
            raise InputError(
                "Only wild worlds have a difficulty. Leave it out, or leave out the other kind of "
                "task."
            )
        level = wild_level(difficulty)
    if published and (level or mixed):
        raise InputError("The published tasks have no level and are not mixed. Ask for one kind.")
    require_mixed_count(mixed)
    if level:
        _require_level(level)
        return level
    return None if published or mixed else DEFAULT_LEVEL


def require_world_key(key: str | None) -> None:
    if key is not None and not (0 < len(key) <= MAX_WORLD_KEY_CHARS and key.isprintable()):
        raise InputError(
            f"That key cannot be used. A world key is 1 to {MAX_WORLD_KEY_CHARS} printable "
            "characters."
        )


def require_label(label: str | None, kind: str = "label") -> None:
    """Refuse a name that `show`, `compare` and `report` would take for something else."""
    if label is None:
        return
    is_plain = 0 < len(label.strip()) <= MAX_LABEL_CHARS and label.isprintable()
    if not is_plain or label == "latest" or re.search(r"~\d+$", label):
        raise InputError(
            f"{label[:40]!r} cannot be used. A {kind} is 1 to {MAX_LABEL_CHARS} printable "
            "characters. It cannot be `latest`, or end in ~ and a number, because those name "
            "earlier results."
        )


def require_model_and_run(model: str | None, run: str | None) -> None:
    """Refuse a name under which episodes could be recorded but never looked up again."""
    for kind, name in (("model's name", model), ("name for an evaluation", run)):
        require_label(name, kind)
        if name and name.startswith("-"):
            raise InputError(f"A {kind} cannot begin with a hyphen, which marks an option.")


def require_mixed_count(count: int) -> None:
    if not 0 <= count <= MAX_MIXED_LISTED:
        raise InputError(
            f"Cannot list {count:,} tasks at once. Ask for 0 to {MAX_MIXED_LISTED:,}. A task with "
            "a higher number can still be given by its name."
        )


def require_task_name(name: str, known: Collection[str] = ()) -> None:
    if not (parse_mixed_name(name) or parse_world_name(name)):
        parse_task_name(name, known)


def parse_task_name(name: str, known: Collection[str] = ()) -> tuple[str, str, int]:
    """The split, spot and quarter of a published name such as test_ehukai_q1."""
    tasks = {
        task_name(split, spot, quarter): (split, spot, quarter)
        for split in SPLIT_YEARS
        for spot in known or spot_slugs()
        for quarter in QUARTERS
    }
    if name in tasks:
        return tasks[name]
    number = name.rpartition("_")[2]
    kinds = ("mixed", *ALL_LEVELS) if number.isdecimal() else ()
    numbered = [f"{split}_{kind}_{number}" for split in SPLIT_YEARS for kind in kinds]
    # The part between the first and the last underscore may be a spot's other name.
    meant = re.sub("(?<=_).+(?=_)", lambda spot: _likely_slug(spot[0], known), name)
    hint = did_you_mean(meant, [*tasks, *numbered])
    raise InputError(
        f"There is no task {name!r}.{hint} `surfcast tasks` lists the archive's own. "
        f"{WORLDS_NEED_NO_DATA}"
    )


def one_or_many(given: Any) -> list[Any]:
    """A list of what was given, whether that was one value or any collection of them."""
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def parse_years(given: str | int | Iterable[int]) -> list[int]:
    """The years, in order, in a list of them or in a text such as "2018-2021,2023"."""
    text = str(given) if isinstance(given, str | int) else ",".join(map(str, given))
    years: set[int] = set()
    for part in text.split(","):
        found = re.fullmatch(r"\s*(\d{4})\s*(?:[-–]\s*(\d{4})\s*)?", part)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else ()
        if not span:
            raise InputError(
                f"{part[:40]!r} is not a year or a range of years. Write --years like 2018-2023 "
                "or 2019,2021."
            )
        years.update(span)
    return sorted(years)
