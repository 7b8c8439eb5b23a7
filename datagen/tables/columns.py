"""What a column's heading says: its role, and any unit, time zone or scale."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from surfcast.datagen.sources.places import folded

_SPELLINGS = {
    "station": "station_id station stn station_number buoy buoy_id ndbc_id",
    "spot": "spot spot_id spot_name beach beach_name break surf_spot surf_break location place "
    "site",
    "point": "point_id point guidance_point guidance_point_id",
    "time": "observed_at time datetime date_and_time timestamp observed observation_time obs_time "
    "time_of_day when",
    "valid_at": "valid_at valid_time valid forecast_time",
    "available_at": "available_at available issued_at issued published_at published",
    "date": "date observation_date obs_date",
    "year": "year yy yyyy yr",
    "month": "month mo mm",
    "day": "day dd dy",
    "hour": "hour hh hr",
    "minute": "minute mn",
    "zone": "timezone tz",
    "lat": "lat latitude",
    "lon": "lon long longitude",
    "hs": "hs hm0 hsig wvht wave_hs thgt wave_height significant_wave_height significant_height "
    "sig_wave_height",
    "tp": "tp dpd wave_tp tper period peak_period wave_period wave_peak_period peak_wave_period "
    "dominant_period dominant_wave_period",
    "dir": "dir direction",
    "wave_dir": "mwd dp wave_dp tdir wave_dir wave_direction peak_direction mean_wave_direction",
    "swell_hs": "swell_hs shgt swell_height swell_wave_height",
    "swell_tp": "swell_tp sper swell_period swell_wave_peak_period",
    "swell_dir": "swell_dir sdir swell_direction swell_wave_direction",
    "wind_sea_hs": "wind_sea_hs whgt wind_wave_height",
    "wind_sea_tp": "wind_sea_tp wper wind_wave_peak_period",
    "wind_sea_dir": "wind_sea_dir wind_wave_direction",
    "speed": "speed wspd wind_speed",
    "wind_dir": "wdir wd wind_dir wind_direction",
    "low": "low min minimum low_height min_height height_low height_min surf_low surf_min",
    "high": "high max maximum high_height max_height height_high height_max surf_high surf_max",
    "surf": "surf surf_height surf_size size wave_size waves range",
    "height": "height",
    "tide": "tide tide_height prediction pred water_level",
    "scale": "scale",
    "unit": "unit units",
}
_ROLES = {folded(name): role for role, names in _SPELLINGS.items() for name in names.split()}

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

# These names belong to one publisher, who uses one unit.
_CUSTOMARY_UNITS = dict.fromkeys(("wvht", "wavehs", "thgt", "shgt", "whgt"), "m") | {"wspd": "m/s"}
_QUALIFIERS = {
    "zone": {"utc": "UTC", "gmt": "UTC", "z": "UTC", "hst": "HST"},
    "scale": {"face": "face", "faces": "face", "hawaiian": "hawaiian", "haw": "hawaiian"},
    "datum": {"mllw": "mllw", "msl": "msl"},
}
_FILLERS = {"unit", "in", "scale", "local", "true", "from", "above", "full", "lst", "ldt"}
_BRACKETS = re.compile(r"[(\[](.*?)[)\]]|°")
_OFFSET = re.compile(r"(?:UTC|GMT) ?[+-] ?\d[\d:]*", re.I)


@dataclass(frozen=True)
class Column:
    position: int
    heading: str
    # The heading without its unit and qualifiers, folded.
    name: str
    role: str | None
    unit: str | None = None
    zone: str | None = None
    scale: str | None = None
    datum: str | None = None
    # Bracketed words that are none of those, such as an unknown unit.
    remark: str = ""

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


def _describe(position: int, heading: str, below: str = "") -> Column:
    """`below` is the column's cell in a row of units."""
    heading = heading.strip()
    text = plain_text(heading[:200])
    said: dict[str, str] = {}
    if offset := _OFFSET.search(f"{text} {below}"):
        said["zone"] = offset[0]
        text, below = _OFFSET.sub("", text), _OFFSET.sub("", below)

    def is_plain(word: str) -> bool:
        for quality, meanings in {"unit": UNITS, **_QUALIFIERS}.items():
            if word in meanings:
                said.setdefault(quality, meanings[word])
                return False
        return word not in _FILLERS

    remark = list(filter(is_plain, _words(" ".join([*_BRACKETS.findall(text), below]))))
    words = _words(_BRACKETS.sub(" ", text))
    name = "".join(words)
    if name not in _ROLES:
        name = "".join(filter(is_plain, words))
    role = _ROLES.get(name)
    if not name and said.keys() & {"scale", "zone"}:
        role = "surf" if "scale" in said else "time"
    if name in _CUSTOMARY_UNITS:
        said.setdefault("unit", _CUSTOMARY_UNITS[name])
    return Column(position, heading, name, role, remark=" ".join(remark), **said)


def describe_all(header: Sequence[str], units: Sequence[str] = ()) -> list[Column]:
    columns: list[Column] = []
    for at, heading in enumerate(header):
        column = _describe(at, heading, "".join(units[at : at + 1]))
        follows_hour = at > 0 and columns[-1].role == "hour"
        is_minute = follows_hour and column.name in ("mm", "min")
        columns.append(replace(column, role="minute") if is_minute else column)
    return columns


def count_roles(cells: list[str]) -> int:
    """How much a row looks like a header."""
    return len({_describe(0, cell).role for cell in cells[:200] if cell} - {None})
