"""PacIOOS's runs stitched into one series, from ERDDAP. It is hindsight guidance."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from urllib.parse import quote

from surfcast.contract import format_time
from surfcast.datagen.downloads.pacioos import BASE_URL, FIRST_STEP, VARIABLES
from surfcast.datagen.downloads.source import Request, Source, month_start
from surfcast.datagen.sources import places
from surfcast.datagen.sources.parsed import ReadOptions

# Until then, newer runs replace the end of the series.
_SETTLES = timedelta(days=10)
_HOUR = timedelta(hours=1)


def _requests(years: Sequence[int], now: datetime) -> Iterator[Request]:
    for year in (it for it in reversed(years) if it >= FIRST_STEP.year):
        # A time off either end of the axis is a 404, and one in a gap snaps to its neighbour.
        start, end = max(month_start(year), FIRST_STEP), month_start(year + 1)
        last = format_time(end - _HOUR) if end <= now else "last"
        for point in places.catalog_rows("guidance_points"):
            place = f"[(0.0)][({point['lat']})][({round(point['lon'] % 360, 4)})]"
            query = ",".join(f"{it}[({format_time(start)}):1:({last})]{place}" for it in VARIABLES)
            yield Request(
                f"{year}/{point['point_id']}.csv",
                f"erddap/griddap/ww3_hawaii.csv?{quote(query, safe='():,')}",
                year,
                end + _SETTLES,
                ReadOptions(point=point["point_id"]),
                span=(start, end),
            )


SOURCE = Source(
    "erddap",
    BASE_URL,
    _requests,
    format_prefix="pacioos-erddap",
    connections=1,
    gap_seconds=1.0,
    typical_bytes=1_100_000,
    typical_seconds=20.0,
    silence_seconds=300.0,
)
