"""PacIOOS's daily WaveWatch III runs as they were issued, a point at a time from THREDDS."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from surfcast.contract import format_time
from surfcast.datagen.downloads.source import Answer, Request, Source, month_start
from surfcast.datagen.sources import places
from surfcast.datagen.sources.parsed import ReadOptions, UnusableFileError

BASE_URL = "https://pae-paha.pacioos.hawaii.edu"
FIRST_STEP = datetime(2011, 6, 21, 21, tzinfo=UTC)
VARIABLES = tuple(part + name for part in "Tsw" for name in ("hgt", "per", "dir"))

_RUN_TIME = re.compile(r"_RUN_(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)$")
# A run's name only roughly gives its first step, so the span asked for is generous.
_BEFORE_NAME, _AFTER_NAME = timedelta(days=2), timedelta(days=10)
_SETTLES = timedelta(days=3)


def _listed_runs(catalog: bytes) -> dict[datetime, str]:
    try:
        paths = [it.get("urlPath", "") for it in ElementTree.fromstring(catalog).iter()]
        times = ((_RUN_TIME.search(path), path) for path in paths)
        runs = {datetime.fromisoformat(time[1]): path for time, path in times if time}
    except (ElementTree.ParseError, ValueError, LookupError):
        runs = {}
    if not runs:
        raise UnusableFileError("it is not a whole THREDDS catalog of model runs.")
    return runs


def _run_requests(years: Sequence[int], catalog: Answer) -> Iterator[Request]:
    runs = _listed_runs(catalog.body) if catalog.body is not None else {}
    for run_at in sorted((it for it in runs if it.year in years), key=lambda it: (-it.year, it)):
        for point in places.catalog_rows("guidance_points"):
            query = {
                "var": VARIABLES,
                "latitude": point["lat"],
                "longitude": round(point["lon"] % 360, 4),
                "time_start": format_time(run_at - _BEFORE_NAME),
                "time_end": format_time(run_at + _AFTER_NAME),
                "vertCoord": 0,
                "accept": "csv_file",
            }
            yield Request(
                f"{run_at:%Y/%m-%dT%H}/{point['point_id']}.csv",
                f"thredds/ncss/{quote(runs[run_at], safe='/:')}?{urlencode(query, doseq=True)}",
                run_at.year,
                run_at + _SETTLES,
                ReadOptions(point=point["point_id"]),
                run_at=run_at,
            )


def _requests(years: Sequence[int], now: datetime) -> Iterator[Request]:
    spans = (min(month_start(it + 1), now) - max(month_start(it), FIRST_STEP) for it in years)
    if days := sum(max(span.days, 0) for span in spans):
        yield Request(
            "runs.xml",
            "thredds/catalog/ww3_hawaii/runs/catalog.xml",
            year=None,
            final_from=month_start(years[-1] + 1) + _SETTLES,
            follow_ups=partial(_run_requests, years),
            likely_follow_ups=days * len(places.catalog_rows("guidance_points")),
        )


SOURCE = Source(
    "pacioos",
    BASE_URL,
    _requests,
    format_prefix="pacioos-ncss",
    connections=2,
    gap_seconds=0.25,
    typical_bytes=30_000,
    typical_seconds=1.5,
    silence_seconds=120.0,
)
