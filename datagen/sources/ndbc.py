"""NDBC's standard meteorological files, in every header dialect, and its .spec wave summaries."""

import re
from datetime import timedelta

import numpy as np
import polars as pl

from surfcast.datagen.sources.parsed import Parsed, ReadOptions, Rows, UnusableFileError, quoted
from surfcast.datagen.sources.places import station_of_file

PUBLICATION_DELAY = timedelta(minutes=30)

# Each column has its own mark for a missing value: 99 is a valid direction.
MISSING_MARKS = {"WVHT": 99.0, "DPD": 99.0, "MWD": 999.0, "WSPD": 99.0, "WDIR": 999.0}
_MISSING_WORDS = ["MM", "N/A"]
_SPEC_MISSING_MARK = -99.0
_COLUMNS = {
    "WVHT": "hs_m",
    "DPD": "tp_s",
    "MWD": "buoys.dir_deg",
    "WSPD": "speed_ms",
    "WDIR": "winds.dir_deg",
}
_TIME_PARTS = ("year", "month", "day", "hour", "minute")
_SPEC_PARTITIONS = ("SWH", "SWP", "WWH", "WWP")
_HEADER = re.compile(
    r"^[ \t]*#?[ \t]*(?:YY){1,2}[ \t]+MM[ \t]+DD[ \t]+hh\b.*\n?(?:\s*#yr.*\n?)?", re.M | re.I
)
_SPACE, _NEWLINE = b" \n"


def claims(text: str) -> bool:
    return _HEADER.search(text, 0, 2000) is not None


def _column_names(header: str) -> list[str]:
    names = header.strip().split("\n")[0].lstrip("# \t").upper().split()
    time_parts = 5 if names[4:5] in (["MM"], ["MN"]) else 4
    others = ["WDIR" if name == "WD" else name for name in names[time_parts:]]
    if not set(others) & {"WVHT", "WSPD"} or len(set(others)) < len(others):
        raise UnusableFileError(
            "it is an NDBC file with neither WVHT nor WSPD. Use a standard meteorological file."
        )
    return [*_TIME_PARTS[:time_parts], *others]


def _sections(text: str) -> list[tuple[list[str], int, str]]:
    """Column names, first line number and body. Joined files have a header each."""
    # Searching for a literal first is many times quicker than trying the pattern on every line.
    candidates = {text.rfind("\n", 0, it.start()) + 1 for it in re.finditer("YY", text)}
    headers = [found for at in sorted(candidates) if (found := _HEADER.match(text, at))]
    headers = headers or list(_HEADER.finditer(text))
    sections, line, counted_to = [], 1, 0
    for header, end in zip(headers, [*(it.start() for it in headers[1:]), None], strict=True):
        line += text.count("\n", counted_to, header.end())
        counted_to = header.end()
        sections.append((_column_names(header[0]), line, text[header.end() : end]))
    return sections


def _cells(names: list[str], first_line: int, body: str) -> pl.DataFrame:
    """The wanted columns as numbers, with each row's line number."""
    content = np.frombuffer((body + "\n").replace("\t", " ").encode(), np.uint8)
    is_gap = content <= _SPACE
    ends_field = np.zeros_like(is_gap)
    np.greater(is_gap[1:], is_gap[:-1], out=ends_field[1:])
    line_ends = np.flatnonzero(content == _NEWLINE)
    line_starts = np.concatenate(([0], line_ends[:-1] + 1))
    fields = np.add.reduceat(ends_field.view(np.uint8), line_starts, dtype=np.int32)
    filled = np.flatnonzero(fields)

    # TIDE, the last column, appeared in the middle of the year 2000 whatever the header says.
    usual = len(names) - (names[-1] == "TIDE")
    allowed = (usual, usual + 1) if names[-1] in ("TIDE", "VIS") else (usual,)
    if (odd := filled[~np.isin(fields[filled], allowed)]).size:
        raise UnusableFileError(
            f"{fields[odd[0]]} values where the header has {len(names)}, so the file is "
            "truncated or damaged. Download it again.",
            first_line + int(odd[0]),
        )
    # With one space between fields, a CSV reader can do the rest.
    squeezed = content.copy()
    squeezed[is_gap] = _SPACE
    last_fields = np.flatnonzero(ends_field)[np.cumsum(fields[filled]) - 1]
    squeezed[last_fields] = _NEWLINE
    wanted = [name for name in names if name in (*_TIME_PARTS, *_COLUMNS, *_SPEC_PARTITIONS)]
    header = " ".join([*names, "spare"]).encode() + b"\n"
    cells = pl.read_csv(
        header + squeezed[~is_gap | ends_field].tobytes(),
        separator=" ",
        quote_char=None,
        columns=wanted,
        infer_schema=False,
        null_values=_MISSING_WORDS,
    )
    return _numbers(cells, pl.Series("line", filled + first_line))


def _numbers(cells: pl.DataFrame, lines: pl.Series) -> pl.DataFrame:
    numbers = cells.cast(pl.Float64, strict=False)
    for name in cells.columns:
        unread = cells[name].is_not_null() & ~numbers[name].is_finite().fill_null(False)
        if unread.any():
            row = unread.arg_true()[0]
            raise UnusableFileError(
                f"{name} is {quoted(cells[name][row])}, not a number. Download the file again.",
                lines[row],
            )
    return numbers.with_columns(lines)


def _observed_at(frame: pl.DataFrame) -> pl.Series:
    """By arithmetic, so that an impossible date is reported with its line."""
    year, month, day, hour, minute = (
        frame[part].fill_null(-1).to_numpy().clip(-1, 9999).astype(np.int64) for part in _TIME_PARTS
    )
    year = np.where((year >= 70) & (year < 100), year + 1900, year)
    year = np.where((year >= 0) & (year < 70), year + 2000, year)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    valid = (days.astype("datetime64[M]") == months) & (month >= 1) & (month <= 12)
    valid &= (year >= 1970) & (year <= 2100) & (hour >= 0) & (hour < 24)
    valid &= (minute >= 0) & (minute < 60)
    if not valid.all():
        raise UnusableFileError(
            "its date or time does not exist. Download the file again.",
            frame["line"][int(valid.argmin())],
        )
    instants = days.astype("datetime64[us]") + (hour * 60 + minute).astype("timedelta64[m]")
    return pl.Series("observed_at", instants).dt.replace_time_zone("UTC")


def _value(name: str) -> pl.Expr:
    column = pl.col(name)
    is_missing = (column == MISSING_MARKS.get(name, 99.0)) | (column == _SPEC_MISSING_MARK)
    return pl.when(~is_missing).then(column).alias(name)


def _refuse_cut_line(text: str) -> None:
    """Among lines of one width, a short last one with no line end is where a download broke off."""
    *earlier, last = text[-600:].split("\n")
    widths = {len(line.rstrip()) for line in earlier[-2:]}
    if last.strip() and len(widths) == 1 and len(last) < widths.pop() and "  " in earlier[-1]:
        raise UnusableFileError(
            "the last line is cut short. Download the file again.", text.count("\n") + 1
        )


def parse(text: str, file_name: str, options: ReadOptions) -> Parsed:
    sections = _sections(text)
    station = station_of_file(file_name, options)
    _refuse_cut_line(text)
    frames = [_cells(*section) for section in sections]
    frame = pl.concat(
        [it if "minute" in it.columns else it.with_columns(minute=0.0) for it in frames],
        how="diagonal",
    )
    names = {name for section in sections for name in section[0]}
    if names >= set(_SPEC_PARTITIONS):
        format = "ndbc-spec"
        # A .spec file has no DPD. The period of the higher partition stands for it.
        swell, swell_period, sea, sea_period = map(_value, _SPEC_PARTITIONS)
        frame = frame.with_columns(
            DPD=pl.when(swell >= sea).then(swell_period).when(swell < sea).then(sea_period)
        )
    else:
        is_realtime = "PTDY" in names or " MM " in sections[0][2][:2000]
        format = "ndbc-realtime" if is_realtime else "ndbc-yearly"
    rows = Rows(
        frame.select(
            "line",
            _observed_at(frame),
            *(_value(name).alias(ours) for name, ours in _COLUMNS.items() if name in frame.columns),
        ).with_columns(
            station_id=pl.lit(station), available_at=pl.col("observed_at") + PUBLICATION_DELAY
        )
    )
    return rows.finish(format, "buoys", "winds")
