"""HURDAT2, the National Hurricane Center's best tracks: a header line per storm, then its fixes."""

import gzip
import logging
import re
import zlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from surfcast.errors import InputError

# The whole Atlantic record is about 7 MB.
MAX_BYTES = 64_000_000

FIXES = pa.schema(
    [
        ("storm_id", pa.string()),
        ("name", pa.string()),
        ("fixed_at", pa.timestamp("us", "UTC")),
        ("status", pa.string()),
        ("lat", pa.float64()),
        ("lon", pa.float64()),
        ("wind_kt", pa.int64()),
        ("pressure_hpa", pa.int64()),
        # Of 34 kt winds: NE, SE, SW, NW. Recorded from 2004.
        ("radii_nm", pa.list_(pa.int64())),
    ]
)

_HEADER = re.compile(r"([A-Z]{2}\d{6}), *([\w -]{1,30}), *(\d{1,4}),?", re.ASCII)
_FIX = re.compile(
    r"(\d{8}),(\d{4}),([A-Z]?),([A-Z]{2}),(\d+\.?\d*) ?([NS]),(-?\d+\.?\d*) ?([EW])"
    r"((?:,-?\d{1,4}){2,}),?"
)

logger = logging.getLogger("surfcast")


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            is_gzip = file.peek(2)[:2] == b"\x1f\x8b"
            content = (gzip.GzipFile(fileobj=file) if is_gzip else file).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}. Name a HURDAT2 file.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} holds over {MAX_BYTES // 10**6} MB. Name a HURDAT2 file.")
    return content.decode("utf-8-sig", errors="replace")


def _parse_fix(line: str) -> dict[str, Any]:
    match = _FIX.fullmatch(",".join(field.strip() for field in line.split(",")))
    if not match:
        raise ValueError(line)
    day, clock, record, status, lat, north_south, lon, east_west, rest = match.groups()
    # Whatever is missing is negative: -99 or -999.
    wind_kt, pressure_hpa, *radii = (None if "-" in it else int(it) for it in rest[1:].split(","))
    if float(lat) > 90 or abs(float(lon)) > 360:
        raise ValueError(line)
    east = float(lon) if east_west == "E" else -float(lon)
    return {
        "fixed_at": datetime.fromisoformat(f"{day}T{clock}").replace(tzinfo=UTC),
        "record": record,
        "status": status,
        "lat": float(lat) if north_south == "N" else -float(lat),
        "lon": round((east + 180) % 360 - 180, 4),
        "wind_kt": wind_kt,
        "pressure_hpa": pressure_hpa,
        "radii_nm": radii[:4] if len(radii) >= 4 and None not in radii[:4] else None,
    }


def read_fixes(path: Path) -> list[dict[str, Any]]:
    """The rows of `read_hurdat2`, each with its `record` identifier too."""
    rows: list[dict[str, Any]] = []
    skipped: list[tuple[int, str]] = []
    storm: dict[str, str] = {}
    for number, line in enumerate(_read_text(path).splitlines(), start=1):
        if header := _HEADER.fullmatch(line.strip()):
            storm = {"storm_id": header[1], "name": header[2].strip()}
        elif line.strip() and not (storm or rows or skipped):
            raise InputError(
                f"{path}, line {number}: expected a HURDAT2 storm header, not {line[:40]!r}. "
                "Name a best-track file from the National Hurricane Center."
            )
        elif line.strip()[:1].isalpha():
            # A damaged header. Its fixes are not the storm's before it.
            storm = {}
        elif line.strip():
            try:
                rows.append({"storm_id": storm["storm_id"], **storm, **_parse_fix(line)})
            except (KeyError, ValueError):
                skipped.append((number, line))
    if not rows:
        raise InputError(f"{path} holds no fixes. Name a HURDAT2 best-track file.")
    if skipped:
        count = "1 fix that is" if len(skipped) == 1 else f"{len(skipped):,} fixes that are"
        number, line = skipped[0]
        logger.warning(
            "%s: skipped %s malformed or under a malformed header, from line %d: %r",
            *(path, count, number, line[:50]),
        )
    return rows


def read_hurdat2(path: Path) -> pa.Table:
    """One row per fix of a plain or gzipped file, in its order. What is missing is null.

    Malformed fixes are skipped, and counted in a warning.
    """
    return pa.Table.from_pylist(read_fixes(path), schema=FIXES)
