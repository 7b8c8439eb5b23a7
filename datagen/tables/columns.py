"""What a column's heading says: its role, and any unit, time zone or scale."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from surfcast.datagen.lookup import folded
from surfcast.datagen.sources.parsed import ReadOptions, UnusableFileError, listed
from surfcast.datagen.tables.vocabulary import Meaning, Publisher, meanings, publisher_of

VALUE_ROLES = {
    *("hs", "height", "tp", "period", "dir", "peak_dir", "wave_dir", "speed", "wind_dir"),
    *(f"{part}_{name}" for part in ("swell", "wind_sea") for name in ("hs", "tp", "dir")),
    *("low", "high", "surf", "tide", "rating"),
}

_UNIT_SPELLINGS = {
    "m": "m meter meters metre metres",
    "cm": "cm",
    "ft": "ft feet foot",
    "m/s": "ms mps ms1 msec meterspersecond metrespersecond",
    "kt": "kt kts kn knot knots",
    "mph": "mph",
    "km/h": "kmh kph kmph kmhr",
    "s": "s sec secs second seconds",
    "deg": "deg degs degt degree degrees degreet degreetrue degreestrue degtrue degreesnorth "
    "degreeseast",
}
UNITS = {name: unit for unit, names in _UNIT_SPELLINGS.items() for name in names.split()}

_QUALIFIERS = {
    "zone": {"utc": "UTC", "gmt": "UTC", "z": "UTC", "hst": "HST"},
    "scale": {"face": "face", "faces": "face", "hawaiian": "hawaiian", "haw": "hawaiian"},
    "datum": {"mllw": "mllw", "msl": "msl"},
}
_FILLERS = {"unit", "in", "scale", "local", "true", "from", "above", "full", "lst", "ldt", "t"}
_BRACKETS = re.compile(r"[(\[](.*?)[)\]]|°")
_FLAG_OF = re.compile(r"(.+?)(?:qcagg|qcflag|qc|flag)")
_OFFSET = re.compile(r"(?:UTC|GMT) ?[+-] ?\d[\d:]*", re.I)


@dataclass(frozen=True)
class Column:
    position: int
    heading: str
    # The heading without its unit and qualifiers, folded.
    name: str
    role: str | None
    meaning: Meaning
    unit: str | None = None
    zone: str | None = None
    scale: str | None = None
    datum: str | None = None
    # Bracketed words that are none of those, such as an unknown unit.
    remark: str = ""
    # The name of the one column that a quality flag is about.
    flag_of: str | None = None

    @property
    def key(self) -> str:
        """Its name in the frame of cells."""
        return str(self.position)


def plain_text(text: str) -> str:
    """With ordinary digits, spaces and hyphens in place of typographic ones."""
    if not text.isascii():
        text = re.sub("[\u2010-\u2015\u2212]", "-", unicodedata.normalize("NFKC", text))
        text = re.sub("[\u2019\u2032]", "'", text)
    return " ".join(text.split())


def _words(text: str) -> list[str]:
    text = re.sub(r"(?i)(?<![a-z])(m|km)[ /_](s|sec|h|hr)(\^?-1)?(?![a-z])", r"\1\2", text)
    return [word for word in map(folded, re.split(r"[\W_]+", text)) if word]


def is_unit(cell: str) -> bool:
    """Whether a cell could be in a row of units."""
    return any(word in UNITS or word in _QUALIFIERS["zone"] for word in _words(cell[:40]))


def stem(heading: str) -> str:
    return _BRACKETS.sub("", plain_text(heading[:200])).strip()


def _describe(position: int, heading: str, below: str = "", format: str = "") -> Column:
    """`below` is the column's cell in a row of units."""
    heading, known = heading.strip(), meanings(format)
    text = plain_text(heading[:200])
    said: dict[str, str] = {}
    if offset := _OFFSET.search(f"{text} {below}"):
        said["zone"] = offset[0]
        text, below = _OFFSET.sub("", text), _OFFSET.sub("", below)

    def is_plain(word: str) -> bool:
        for quality, spellings in {"unit": UNITS, **_QUALIFIERS}.items():
            if word in spellings:
                said.setdefault(quality, spellings[word])
                return False
        return word not in _FILLERS

    remark = list(filter(is_plain, _words(" ".join([*_BRACKETS.findall(text), below]))))
    words = _words(_BRACKETS.sub(" ", text))
    name = "".join(words)
    if name not in known:
        name = "".join(filter(is_plain, words))
    meaning = known.get(name, Meaning())
    role = meaning.role.lstrip("?") or None
    if not name and said.keys() & {"scale", "zone"}:
        role = "surf" if "scale" in said else "time"
    if meaning.unit:
        said.setdefault("unit", meaning.unit)
    return Column(position, heading, name, role, meaning, remark=" ".join(remark), **said)


def _of_one_model(header: Sequence[str], wanted: str | None) -> list[str]:
    """Asked for several models, Open-Meteo ends each variable's name with the model's."""
    found = (re.fullmatch(r"wave_height_(?!max$)(\w+)", stem(it)) for it in header)
    models = [it[1] for it in found if it]
    if not models:
        return list(header)
    if wanted not in models and (wanted or len(models) > 1):
        raise UnusableFileError(
            f"it has the models {listed(models, 12)}. Pick one with --model NAME."
        )
    return [re.sub(rf"_{wanted or models[0]}\b", "", it) for it in header]


def _in_context(column: Column, columns: Sequence[Column]) -> Column:
    follows_hour = column.position and columns[column.position - 1].role == "hour"
    if follows_hour and column.name in ("mm", "min"):
        return replace(column, role="minute")
    if column.meaning.role.startswith("?"):
        rivals = (it for it in columns if it.role == column.role and it is not column)
        if any(it.meaning.role == it.role or it.position < column.position for it in rivals):
            return replace(column, role=None)
    names = (it.name for it in columns if it.role in VALUE_ROLES)
    flagged = _FLAG_OF.fullmatch(column.name)
    if not column.role and flagged and flagged[1] in names:
        return replace(column, role="flag", meaning=meanings()["qc"], flag_of=flagged[1])
    return column


def describe_all(
    header: Sequence[str], units: Sequence[str], options: ReadOptions, marks: Collection[str] = ()
) -> tuple[Publisher, list[Column]]:
    """`marks` are signs of the publisher from outside the header."""
    publisher = publisher_of([*map(stem, header), *marks, *["--point"] * bool(options.point)])
    if publisher.refusal:
        raise UnusableFileError(publisher.refusal)
    plain = _of_one_model(header, options.model) if publisher.format == "open-meteo" else header
    described = [
        _describe(at, heading, "".join(units[at : at + 1]), publisher.format)
        for at, heading in enumerate(plain)
    ]
    return publisher, [
        replace(_in_context(it, described), heading=header[it.position].strip()) for it in described
    ]


def roles_in(cells: Sequence[str | None]) -> set[str]:
    texts = [cell for cell in cells[:200] if cell]
    roles = {_describe(0, it).role or "" for it in texts} - {""}
    is_of_a_model = any(stem(it).startswith("wave_height_") for it in texts)
    return roles | {"hs"} if is_of_a_model else roles


def header_score(cells: Sequence[str | None]) -> int:
    """How much a row looks like a header: 2 or more if it could be one."""
    roles = roles_in(cells)
    # A line that gives the file's position and zone must not outdo the header below it.
    return len(roles) + (len(roles) > 1) if roles & VALUE_ROLES else min(len(roles), 2)
