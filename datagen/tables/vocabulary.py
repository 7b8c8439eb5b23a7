"""What publishers' tables are like, from the two CSV files beside this one.

publishers.csv has a row for each kind of table, and the first that fits is taken:

- `signs` are headings, any of which marks it. `a+b` needs both. One with an underscore must be
  spelled so: `Wave period` in someone's own log is not Open-Meteo's `wave_period`.
- `tables` is what its rows are. `?guidance` gives way to a station that a column or option names.
- `delay_min` is the time from an observation to its publication.
- `zone` is for times that have none, when no option gives one.
- `note` is said of every such file, and `refusal` is why none can go in.

headings.csv gives headings their roles, in any table or in one `format`. With no role, the column
is not read, and `?role` gives way to another column. `unit` and `zone` are for a column that states
none, and `good` and `bad` are a quality flag's values. `strip` matches what a cell holds of the
next column, where a spreadsheet cut a fixed-width file in the wrong place.

Ranks are in sql/archive/source_ranks.sql.
"""

import csv
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from importlib import resources

from surfcast.datagen.lookup import folded


@dataclass(frozen=True)
class Publisher:
    format: str = "table"
    signs: str = ""
    tables: str = ""
    delay_min: str = ""
    zone: str = ""
    note: str = ""
    refusal: str = ""


@dataclass(frozen=True)
class Meaning:
    role: str = ""
    unit: str = ""
    zone: str = ""
    good: str = ""
    bad: str = ""
    strip: str = ""


@cache
def _rows(name: str) -> list[dict[str, str]]:
    text = (resources.files(__package__) / name).read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


@cache
def meanings(format: str = "") -> dict[str, Meaning]:
    """By folded heading."""
    return {
        folded(heading): Meaning(*(row[it] for it in Meaning.__annotations__))
        for row in sorted(_rows("headings.csv"), key=lambda it: it["format"])
        if row["format"] in ("", format)
        for heading in row["headings"].split()
    }


def publisher_of(names: Collection[str]) -> Publisher:
    """`names` are the table's headings without their brackets."""
    marks = {*names, *map(folded, names)}
    for row in _rows("publishers.csv"):
        if any(set(sign.split("+")) <= marks for sign in row["signs"].split()):
            return Publisher(**row)
    return Publisher()
