"""What each variable is, by its standard name, its own name and the file's description.

The headings that any table may have are known here too. names.csv adds rows of these kinds:

- `standard`: a standard name or one of its aliases, and its role.
- `reversed`: a standard name for the direction that waves or wind go to.
- `any_period`: a standard name that does not tell a peak period from a mean one.
- `broad`: a standard name that publishers also give to other variables. ERDDAP calls NDBC's `mwd`
  a direction "to", although it is the direction that the waves come from.
- `publisher`: a publisher's own name, which decides where the standard name is broad.
- `name`: a variable's name, for when it has no standard name.
- `pattern`: regular expressions for whole words in descriptions.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import PurePath

import xarray as xr

from surfcast.datagen.lookup import folded
from surfcast.datagen.sources.cf.decode import attribute, is_duration, is_time, unit_of
from surfcast.datagen.sources.parsed import ReadOptions, quoted
from surfcast.datagen.tables.columns import describe as describe_heading
from surfcast.datagen.tables.vocabulary import csv_rows, has_word, meanings, measurements_in

# The quantity of each role that gives waves or wind.
QUANTITIES = {
    role: value.quantity for value in measurements_in("guidance", "winds") for role in value.roles
}
_NAMES = csv_rows("sources/cf/names.csv")
_TIME_ROLES = ("time", "valid_at", "run_time", "issue_time", "available_at")
_CF_PREFIXES = ("sea_", "surface_", "wind_", "air_", "eastward_", "northward_", "direction_of_")
_DESCRIPTIONS = ("title", "source", "product", "product_name", "product_type", "bulletin_type")


@dataclass(frozen=True)
class Variable:
    """A variable's name and what it holds. The role is empty for one that is not understood."""

    name: str
    role: str
    # The unit that its name gives or implies, for when it states none.
    unit: str | None = None
    is_reversed: bool = False
    is_renamed: bool = False
    # Of two with one role, the higher is read: a publisher's name is 2, and any known name is 1.
    standing: int = 0


@cache
def known(kind: str) -> dict[str, str]:
    """The value of each folded word of one kind."""
    rows = (row for row in _NAMES if row["kind"] == kind)
    return {folded(word): row["value"] for row in rows for word in row["words"].split()}


@cache
def _pattern(name: str) -> re.Pattern[str]:
    [words] = (row["words"] for row in _NAMES if (row["kind"], row["value"]) == ("pattern", name))
    return re.compile(rf"(?<![a-z])(?:{'|'.join(words.split())})(?![a-z])")


def says(pattern: str, text: str) -> re.Match[str] | None:
    """The first word in the text that fits one of the patterns in names.csv."""
    return _pattern(pattern).search(re.sub("(?<=[a-z])(?=[A-Z])", " ", text[:2000]).lower())


def origin_in(text: str) -> str:
    """`model`, `measured` or nothing. The first such word decides, as it names the subject."""
    found = {origin: says(origin, text) for origin in ("model", "measured")}
    starts = {origin: match.start() for origin, match in found.items() if match}
    return min(starts, key=starts.__getitem__, default="")


def _heading_role(text: str) -> str:
    meaning = meanings().get(folded(text))
    return meaning.role.lstrip("?") if meaning else ""


def _plain_role(role: str | None) -> str:
    return "lead" if role == "step" else role or ""


def _role(name: str, own_role: str, variable: xr.Variable) -> tuple[str, bool]:
    """The role, and whether it is a direction that has to be turned round."""
    standard_name = attribute(variable, "standard_name")
    standard, long_name = folded(standard_name), attribute(variable, "long_name")
    if attribute(variable, "cf_role") == "timeseries_id":
        return "station", False
    if re.search(r": *(maximum|minimum|standard_dev)", attribute(variable, "cell_methods")):
        return "", False
    is_publishers = folded(name) in known("publisher") and not says("towards", long_name)
    if is_publishers and standard in known("broad"):
        return own_role, False
    if standard in known("any_period"):
        if own_role.endswith("tp"):
            return own_role, False
        return known("any_period")[standard] if says("peak", long_name) else "", False
    if standard in known("reversed"):
        return known("reversed")[standard], True
    if standard == "time" and own_role in _TIME_ROLES:
        return own_role, False
    if role := known("standard").get(standard) or _heading_role(standard):
        return role, False
    # It is something else by its standard name, such as a mean period or a standard error.
    if standard_name.startswith(_CF_PREFIXES):
        return "", False
    role = own_role
    if role in ("", "dir", "period", "speed"):
        if _heading_role(long_name) in QUANTITIES:
            role = _heading_role(long_name)
        elif says("something_else", long_name):
            return "", False
    if role == "period" and says("mean", long_name):
        return "", False
    # ERA5's tp is total precipitation, in metres.
    if role in QUANTITIES and role != "hs" and unit_of(variable, QUANTITIES[role]) is None:
        return "", False
    return role, role.endswith("dir") and bool(says("towards", long_name))


def _axis_role(role: str, variable: xr.Variable, is_dimension: bool) -> str:
    """Units mark a time, a lead or a position, and rule out one that only has such a name."""
    units = attribute(variable, "units")
    if is_time(variable):
        if role in _TIME_ROLES:
            return role
        return "run_time" if says("run_start", attribute(variable, "long_name")) else "time"
    if role == "lead":
        return role if is_duration(variable) or not units else ""
    if role in _TIME_ROLES and variable.dtype.kind in "iuf":
        return "lead" if is_duration(variable) and role == "valid_at" else ""
    if not role and is_dimension and is_duration(variable):
        return "lead"
    if not role and (axis := re.fullmatch("degrees?_?(n|north|e|east)", units.lower())):
        return "lat" if axis[1].startswith("n") else "lon"
    return role


def describe(name: str, variable: xr.Variable, options: ReadOptions) -> Variable:
    for old, new in options.columns:
        if old.casefold() == name.casefold():
            column = describe_heading(new)
            return Variable(name, _plain_role(column.role), column.implied_unit, is_renamed=True)
    column = describe_heading(name)
    publishers = known("publisher").get(folded(name))
    # Words that are not understood may make it something else, unless they name a model.
    heading_role = "" if column.label and not column.side else _plain_role(column.role)
    own_role = publishers or known("name").get(folded(name)) or heading_role
    role, is_reversed = _role(name, own_role, variable)
    role = _axis_role(_plain_role(role), variable, variable.dims == (name,))
    standing = 0
    if own_role == role or {own_role, role} <= {"peak_dir", "wave_dir"}:
        standing = 2 if publishers else 1
    unit = column.implied_unit if standing else None
    return Variable(name, role, unit, is_reversed, standing=standing)


def is_part_of_a_forecast(name: str) -> bool:
    """Whether a name such as hs_24h or hs_p90 gives a lead, a member or a quantile."""
    column = describe_heading(name)
    return bool(column.base and (column.lead or has_word(column.words, "member", "quantile")))


def described_origin(dataset: xr.Dataset, main: str, file_name: str) -> tuple[str, str]:
    """Whether the file's own words call `main` a `model` or `measured`, and which words do."""
    variable = dataset.variables[main]
    texts = {f"its {name} is": attribute(dataset, name) for name in _DESCRIPTIONS}
    texts["its variable is"] = main
    texts[f"{main} is described as"] = attribute(variable, "long_name")
    texts[f"the source of {main} is"] = attribute(variable, "source")
    for where, text in texts.items():
        if origin_in(text) == "model":
            return "model", f"{where} {quoted(text)}"
    for name in map(str, (*dataset.attrs, *variable.attrs)):
        if _heading_role(name) in ("run_time", "lead") and origin_in(name) == "model":
            return "model", f"it has the attribute {name}"
    for text in (*dataset.attrs, *variable.attrs, attribute(dataset, "history")):
        if software := says("model_software", str(text)):
            return "model", f"it was made from {software[0].upper()} output"
    if any(map(origin_in, texts.values())):
        return "measured", ""
    name = PurePath(file_name).name
    return origin_in(name), f"it is named {quoted(name)}"
