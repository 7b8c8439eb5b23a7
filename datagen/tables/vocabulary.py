"""The headings, words and publishers that the reader knows, from the CSV files beside this one.

publishers.csv has a row for each kind of table, and the first that fits is taken:

- `signs` are headings, any of which marks it. `a+b` needs both. One with an underscore must be
  spelled so: `Wave period` in someone's own log is not Open-Meteo's `wave_period`.
- `tables` is what its rows are. `?guidance` gives way to a station that a column or option names.
- `delay_min` is the time from an observation to its publication.
- `zone` is for times that have none, when no option gives one.
- `refusal` is why no such file can be ingested. Ranks are in sql/archive/source_ranks.sql.

headings.csv gives headings their roles, in any table or in one `format`. With no role, the column
is not read, and `?role` gives way to another column. `unit` and `zone` are for a column that states
none, and `good` and `bad` are a quality flag's values. `strip` matches what a cell holds of the
next column, where a spreadsheet cut a fixed-width file in the wrong place.

words.csv has the words that qualify a heading. Those with a `value` are spellings of it, and the
others are regular expressions for a whole word. An `aside` makes a measurement into another one,
as in `Mean period`. A `remark` marks a column that cannot change what a row means. Nor can a
time of `upkeep`, or one at which a row was `written`, unless that is before it was observed.

measurements.csv has each value that is read: its column in the archive's `tables`, and the `roles`
that can give it, best first. The `vague` role is taken if a table has none of those.
"""

import csv
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import NamedTuple

from surfcast.datagen.lookup import folded

# The names of these also go on other things: a camera has a height, and a current a direction.
COMMON_ROLES = {"height", "period", "dir", "speed", "low", "high", "surf", "tide", "rating"}
LEAD_ROLES = ("lead", "step")
# These say what sort of row it is, and are no sign that a line is a header.
SORT_ROLES = {"model", "author", "member", "quantile", "statistic", "variable", "kind", "datum"}


@dataclass(frozen=True)
class Publisher:
    """A row of publishers.csv. The defaults are those of someone's own table."""

    format: str = "table"
    signs: str = ""
    tables: str = ""
    delay_min: str = ""
    zone: str = ""
    refusal: str = ""


@dataclass(frozen=True)
class Meaning:
    """A row of headings.csv."""

    role: str = ""
    unit: str = ""
    zone: str = ""
    good: str = ""
    bad: str = ""
    strip: str = ""


class Measurement(NamedTuple):
    """A row of measurements.csv."""

    name: str
    column: str
    quantity: str
    roles: list[str]
    vague: str


@cache
def csv_rows(path: str) -> list[dict[str, str]]:
    """The rows of a CSV file inside datagen."""
    text = (resources.files("surfcast.datagen") / path).read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


def measurements_in(*tables: str) -> list[Measurement]:
    """The measurements of these tables, or of every table if none is named."""
    return [
        Measurement(row["name"], row["column"], row["quantity"], row["roles"].split(), row["vague"])
        for row in csv_rows("tables/measurements.csv")
        if not tables or set(tables) & set(row["tables"].split())
    ]


VALUE_ROLES = COMMON_ROLES.union(*(measurement.roles for measurement in measurements_in()))


@cache
def meanings(format: str = "") -> dict[str, Meaning]:
    """The meaning of each folded heading."""
    return {
        folded(heading): Meaning(*(row[field] for field in Meaning.__annotations__))
        for row in sorted(csv_rows("tables/headings.csv"), key=lambda row: row["format"])
        if row["format"] in ("", format)
        for heading in row["headings"].split()
    }


@cache
def spellings(kind: str) -> dict[str, str]:
    """Each word of one kind in words.csv, with the value that it spells."""
    rows = (row for row in csv_rows("tables/words.csv") if row["kind"] == kind)
    return {word: row["value"] for row in rows for word in row["words"].split()}


@cache
def _pattern(kinds: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(word for kind in kinds for word in spellings(kind)))


def is_word(word: str, *kinds: str) -> bool:
    return bool(_pattern(kinds).fullmatch(word))


def has_word(words: Iterable[str], *kinds: str) -> bool:
    return any(is_word(word, *kinds) for word in words)


def publisher_of(names: Collection[str]) -> Publisher:
    """`names` are the table's headings without their brackets."""
    marks = {*names, *map(folded, names), *map(str.lower, names)}
    for row in csv_rows("tables/publishers.csv"):
        if any(set(sign.split("+")) <= marks for sign in row["signs"].split()):
            return Publisher(**row)
    return Publisher()
