"""What a column's heading says: its role, its unit, and whose forecast it is at which lead."""

import re
import shlex
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from typing import Any

from surfcast.datagen.lookup import folded
from surfcast.datagen.sources.parsed import ReadOptions, UnusableFileError, listed, quoted
from surfcast.datagen.tables.vocabulary import (
    COMMON_ROLES,
    LEAD_ROLES,
    SORT_ROLES,
    VALUE_ROLES,
    Meaning,
    Publisher,
    has_word,
    is_word,
    meanings,
    publisher_of,
    spellings,
)

_QUALIFIERS = ("unit", "zone", "scale", "datum")
_MAX_WORDS = 12

_BRACKETS = re.compile(r"[(\[](.*?)[)\]]|°")
_FLAG_OF = re.compile(r"(.+?)(?:qcagg|qcflag|qc|flag)")
_OFFSET = re.compile(r"(?:UTC|GMT) ?[+-] ?\d[\d:]*", re.I)
_LEAD_IN_HEADING = re.compile(
    r"""(?<![a-z\d.]) (?: (?:lead(?:[ _]?time)?|step|horizon) [ _=]* )? (
        previous[ _]?day[ _]?\d+ | \d+\ days?\ \d\d:\d\d:\d\d | pt?\d+[dh]
        | (?:t?\+)? \d+ [ _-]? (?:h|hrs?|hours?|d|days?) | (?:t?\+|d\+|f|fhr?|h|d|day)[ _]?\d+
        | (?:lead|step|horizon) [ _=]? \d+
    ) (?:[ _](?:ahead|lead))? (?![a-z\d])""",
    re.I | re.X,
)
_CELL_OF_DATA = re.compile(r"[-+]?\d[\d\W]{3}|[\d\W]*$")


@dataclass(frozen=True)
class Column:
    position: int
    heading: str
    # The heading without its unit and qualifiers, folded.
    name: str
    role: str | None
    meaning: Meaning
    words: tuple[str, ...] = ()
    unit: str | None = None
    zone: str | None = None
    scale: str | None = None
    datum: str | None = None
    # Bracketed words that are none of those, such as an unknown unit.
    remark: str = ""
    # The name of the one column that a quality flag or a column of units is about.
    about: str | None = None
    # `hs_forecast_gfs_24h` has the base hs, the side forecast, the label gfs and the lead 24h.
    base: str = ""
    side: str = ""
    label: str = ""
    lead: str = ""
    # Whether --column gave it its name, and whether --where picks rows by it.
    is_renamed: bool = False
    is_filtered: bool = False

    @property
    def key(self) -> str:
        """Its name in the frame of cells."""
        return str(self.position)

    @property
    def implied_unit(self) -> str | None:
        """The unit that its heading states, or else the one that such a heading always has."""
        return self.unit or self.meaning.unit or None

    def renaming(self, name: str) -> str:
        """The option that reads it under another name, as it would be typed."""
        return f"--column {shlex.quote(f'{self.heading[:80]}={name[:80]}')}"

    def leaving_out(self) -> str:
        return self.renaming("")

    def picking(self, value: str) -> str:
        """The option that keeps only the rows that have this value in it."""
        return f"--where {shlex.quote(f'{self.heading[:80]}={value[:80]}')}"


def plain_text(text: str) -> str:
    """The text with ordinary digits, spaces and hyphens in place of typographic ones."""
    if not text.isascii():
        text = re.sub("[\u2010-\u2015\u2212]", "-", unicodedata.normalize("NFKC", text))
        text = re.sub("[\u2019\u2032]", "'", text)
    return " ".join(text.split())


def words_in(text: str) -> list[str]:
    """Its folded words. A speed's unit, such as m/s or km h-1, stays one word."""
    text = re.sub(r"(?i)(?<![a-z])(m|km)[ /_](s|sec|h|hr)(\^?-1)?(?![a-z])", r"\1\2", text)
    return [word for word in map(folded, re.split(r"[\W_]+", text)) if word]


def _split_camel_case(text: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", text)


def _bracketed_words(text: str, below: str) -> list[str]:
    return words_in(" ".join([*_BRACKETS.findall(text), below]))


def is_unit(cell: str) -> bool:
    """Whether a cell could be in a row of units."""
    return has_word(words_in(cell[:40]), "unit", "zone")


def stem(heading: str) -> str:
    """The heading without its brackets."""
    return _BRACKETS.sub("", plain_text(heading[:200])).strip()


def _without_qualifiers(words: Iterable[str], said: dict[str, Any]) -> list[str]:
    """The words that are no unit, zone, scale or datum. Those are put in `said`."""
    rest = []
    for word in words:
        for kind in _QUALIFIERS:
            if word in spellings(kind):
                said.setdefault(kind, spellings(kind)[word])
                break
        else:
            if word not in spellings("filler"):
                rest.append(word)
    return rest


def _as_lead(column: Column, bracketed: list[str], format: str) -> Column | None:
    """A lead, with any unit, as in `horizon_days`, `Hours ahead` or `Lead (h)`."""
    units, known = spellings("duration"), meanings(format)
    name = column.name
    if name not in known:
        name = "".join(word for word in column.words if word not in units and word != "in")
    if name not in known or known[name].role not in LEAD_ROLES:
        return None
    unit = next((units[word] for word in (*bracketed, *column.words) if word in units), None)
    remark = " ".join(word for word in bracketed if word not in units and word != "unit")
    meaning = known[name]
    return replace(column, name=name, role=meaning.role, meaning=meaning, unit=unit, remark=remark)


def _measurement_among(
    words: list[str], has_scale: bool, format: str
) -> tuple[int, int, Meaning] | None:
    """The start and end of the words that name a measurement, and what they mean.

    A name that only a measurement can have is preferred, and then the longest.
    """
    # A scale, as in `Face (gfs)`, says that it is surf with no other word.
    spans = [(0, 0, Meaning("surf"))] if has_scale else []
    for start, end in combinations(range(len(words) + 1), 2):
        name = "".join(words[start:end])
        meaning = meanings(format).get(name)
        if meaning and meaning.role in ("", *VALUE_ROLES) and not is_word(name, "forecast"):
            spans.append((start, end, meaning))

    def preference(span: tuple[int, int, Meaning]) -> tuple[bool, int]:
        start, end, meaning = span
        return meaning.role not in COMMON_ROLES, end - start

    return max(spans, key=preference, default=None)


def _as_measurement(text: str, below: str, column: Column, format: str) -> Column | None:
    """A measurement with more in its heading, as in `WVHT_model`, `hs_m_24h` or `Hs (obs)`."""
    said: dict[str, Any] = {}
    if lead := _LEAD_IN_HEADING.search(text):
        said["lead"] = re.sub(r"previous\D+", "previous_day", lead[1].lower())
        text = text.replace(lead[0], " ", 1)
    text = _split_camel_case(text)
    bracketed = _without_qualifiers(_bracketed_words(text, below), said)
    all_words = words_in(_BRACKETS.sub(" ", text))[:_MAX_WORDS]
    words = _without_qualifiers(all_words, said)
    if not (found := _measurement_among(words, "scale" in said, format)):
        return None
    start, end, meaning = found
    base = "".join(words[start:end]) or "surf"

    # Each other word says whether it was observed or forecast, or else is part of a model's name.
    is_surely_a_measurement = meaning.role not in COMMON_ROLES or has_word(
        all_words, "unit", "scale"
    )
    sides = ["observed", "forecast"]
    if is_surely_a_measurement:
        sides.append("instrument")
    others = words[:start] + words[end:]
    others += [word for word in bracketed if is_word(word, *sides, "model")]
    label = [word for word in others if not is_word(word, *sides)]
    is_forecast = has_word(others, "forecast", "model")
    # `Mean period` and `Camera height` are other things.
    if has_word(label, "aside", "member", "quantile"):
        return replace(column, role=None, base=base)
    if label and not (is_surely_a_measurement or is_forecast):
        return replace(column, role=None, base=base)
    # Degrees are true, but a true height is what was observed.
    is_true = "true" in all_words and "dir" not in meaning.role
    if is_true or has_word(others, "observed", "instrument"):
        said["side"] = "observed"
    elif is_forecast:
        said["side"] = "forecast"
    return replace(
        column,
        **said,
        role=meaning.role or None,
        meaning=meaning,
        base=base,
        label="_".join(label),
        remark=" ".join(word for word in bracketed if word not in others),
    )


@lru_cache(maxsize=4096)
def describe(heading: str, below: str = "", format: str = "") -> Column:
    """What one heading says. `below` is the column's cell in a row of units.

    It is tried as a lead, as a column of units, as a known heading once its unit, zone, scale and
    datum are taken out, and last as a measurement among other words.
    """
    text, known = plain_text(heading[:200]), meanings(format)
    said: dict[str, Any] = {}
    if offset := _OFFSET.search(f"{text} {below}"):
        said["zone"] = offset[0]
        text, below = _OFFSET.sub("", text), _OFFSET.sub("", below)
    bracketed = _bracketed_words(text, below)
    words = words_in(_split_camel_case(_BRACKETS.sub(" ", text)))
    column = Column(0, heading, "".join(words), None, Meaning(), tuple(words))
    if lead := _as_lead(column, bracketed, format):
        return lead
    if column.name not in known and len(words) > 1 and words[-1] in ("unit", "units"):
        return replace(column, role="unit", about="".join(words[:-1]))

    remark = " ".join(_without_qualifiers(bracketed, said))
    name = column.name if column.name in known else "".join(_without_qualifiers(words, said))
    meaning = known.get(name, Meaning())
    role = meaning.role.lstrip("?") or None
    # A heading that is only a zone, such as UTC, is a time. But z is a depth or a level.
    if not name and "zone" in said and words != ["z"]:
        role = "time"
    column = replace(column, name=name, role=role, meaning=meaning, remark=remark, **said)

    # Such as `Observed face`, where `observed` alone would be a time.
    is_face_of_a_side = "scale" in said and is_word(name, "observed", "forecast")
    is_unknown = not role and name not in known
    if not (role in VALUE_ROLES or is_face_of_a_side or is_unknown):
        return column
    has_more_to_say = is_unknown or is_face_of_a_side or remark or "true" in words
    if has_more_to_say and (measurement := _as_measurement(text, below, column, format)):
        return measurement
    return replace(column, base=name) if role else column


def is_named(heading: str, name: str) -> bool:
    """Whether an option's `name` means this heading, with or without its brackets."""
    return plain_text(name).casefold() in (plain_text(heading).casefold(), stem(heading).casefold())


def new_name(heading: str, options: ReadOptions) -> str | None:
    """The name that --column gives a heading, if it gives one."""
    return next((new for old, new in options.columns if is_named(heading, old)), None)


def _renamed(old: Column, name: str, format: str) -> Column:
    """What the old heading says of a unit, zone, scale or datum holds, unless the new one says."""
    new = describe(name, format=format)
    if old.unit and new.unit not in (None, old.unit) and not _BRACKETS.search(name):
        raise UnusableFileError(
            f"the column {quoted(old.heading)} is in {old.unit}, and {quoted(name)} is in "
            f"{new.unit}. Give --column the true unit in brackets, as in '{new.name} ({old.unit})'."
        )
    kept = {kind: getattr(new, kind) or getattr(old, kind) for kind in _QUALIFIERS}
    return replace(new, **kept, role=new.role or "ignored", is_renamed=True)


def _in_context(column: Column, columns: Sequence[Column]) -> Column:
    """The column with the role that the others leave it: `mm` after an hour is a minute."""
    follows_hour = column.position and columns[column.position - 1].role == "hour"
    if follows_hour and column.name in ("mm", "min"):
        return replace(column, role="minute")
    if column.meaning.role.startswith("?"):
        for rival in columns:
            is_better = rival.meaning.role == rival.role or rival.position < column.position
            if rival.role == column.role and is_better:
                return replace(column, role=None)
    names = (other.name for other in columns if other.role in VALUE_ROLES)
    flagged = _FLAG_OF.fullmatch(column.name)
    if not column.role and flagged and flagged[1] in names:
        return replace(column, role="flag", meaning=meanings()["qc"], about=flagged[1])
    return replace(column, role="ignored") if column.is_filtered and not column.role else column


def describe_all(
    header: Sequence[str], units: Sequence[str], options: ReadOptions, marks: Collection[str] = ()
) -> tuple[Publisher, list[Column]]:
    """`marks` are signs of the publisher from outside the header."""
    header = [heading.strip() for heading in header]
    for name, _ in (*options.columns, *options.where):
        if not any(is_named(heading, name) for heading in header):
            raise UnusableFileError(
                f"it has no column {quoted(name)}, only {listed(header, 20)}. Correct the option."
            )
    names = [stem(name) for name in (*header, *(new for _, new in options.columns))]
    if options.point:
        names.append("--point")
    publisher = publisher_of([*names, *marks])
    columns = []
    for position, heading in enumerate(header):
        column = describe(heading, "".join(units[position : position + 1]), publisher.format)
        if (renamed := new_name(heading, options)) is not None:
            column = _renamed(column, renamed, publisher.format)
        is_filtered = any(is_named(heading, name) for name, _ in options.where)
        columns.append(replace(column, position=position, heading=heading, is_filtered=is_filtered))
    return publisher, [_in_context(column, columns) for column in columns]


def roles_in(cells: Sequence[str | None], options: ReadOptions) -> set[str]:
    """The roles that a row's cells would have as headings."""
    names = (new_name(cell, options) or cell for cell in cells[:200] if cell)
    roles = {describe(name[:200]).role for name in names if not _CELL_OF_DATA.match(name)}
    return {role for role in roles if role} - SORT_ROLES


def header_score(cells: Sequence[str | None], options: ReadOptions) -> int:
    """How much a row looks like a header: 2 or more if it could be one."""
    roles = roles_in(cells, options)
    # A line that gives the file's position and zone must not outdo the header below it.
    if len(roles) > 1 and roles & VALUE_ROLES:
        return len(roles) + 1
    return min(len(roles), 2)
