"""The NDBC reader beside pandas, and an ingest of yearly files for every station.

    python -m benchmarks.ingest [YEARS ...]

YEARS defaults to 8. `8 80` shows how time and memory grow. The files are invented, in NDBC's
layout and at each kind of station's real rate.
"""

import gzip
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from surfcast.cli.tables import print_rows
from surfcast.datagen.sources import detect
from surfcast.datagen.sources.parsed import ReadOptions
from surfcast.datagen.sources.places import station_kinds

HEADER = (
    "#YY  MM DD hh mm WDIR WSPD GST  WVHT   DPD   APD MWD   PRES  ATMP  WTMP  DEWP  VIS  TIDE\n"
    "#yr  mo dy hr mn degT m/s  m/s     m   sec   sec degT   hPa  degC  degC  degC   mi    ft\n"
)
MINUTES_BETWEEN_ROWS = {"nearshore": 30, "offshore": 10, "wind": 6}


def yearly_file(kind: str) -> str:
    """A year of rows, with YEAR in place of the year."""
    times = pd.date_range("2023", "2023-12-31 23:59", freq=f"{MINUTES_BETWEEN_ROWS[kind]}min")
    draws = np.random.default_rng(0).random((len(times), 5))
    lines = []
    for when, (a, b, c, d, e) in zip(times.strftime("%m %d %H %M"), draws, strict=True):
        has_waves = kind == "nearshore" or (kind == "offshore" and when.endswith("40"))
        wind = f"{360 * a:3.0f} {15 * b:4.1f} {19 * b:4.1f}"
        waves = f"{5 * c:5.2f} {4 + 16 * d:5.2f} {4 + 6 * d:5.2f} {360 * e:3.0f}"
        lines.append(
            f"YEAR {when} {'999 99.0 99.0' if kind == 'nearshore' else wind} "
            f"{waves if has_waves else '99.00 99.00 99.00 999'} "
            f"{1010 + 9 * a:6.1f} {22 + 5 * b:5.1f} {24 + 2 * c:5.1f} 999.0 99.0 99.00\n"
        )
    return HEADER + "".join(lines)


def read_with_pandas(path: Path, *, with_times: bool) -> pd.DataFrame:
    frame = pd.read_csv(path, sep=r"\s+", skiprows=[1])
    if with_times:
        parts = frame.iloc[:, :5].set_axis(["year", "month", "day", "hour", "minute"], axis=1)
        frame["observed_at"] = pd.to_datetime(parts, utc=True)
    return frame


def compare_readers(path: Path) -> None:
    readers: dict[str, Callable[[], object]] = {
        "surfcast": lambda: detect.parse(path.read_bytes(), path.name, ReadOptions()),
        "pandas.read_csv": lambda: read_with_pandas(path, with_times=False),
        "pandas.read_csv and to_datetime": lambda: read_with_pandas(path, with_times=True),
    }
    timings: dict[str, list[tuple[float, float]]] = {name: [] for name in readers}
    for _ in range(9):
        for name, read in readers.items():
            wall, cpu = time.perf_counter(), time.process_time()
            read()
            timings[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    rows = [
        (name, *(round(1000 * min(seconds)) for seconds in zip(*pairs, strict=True)))
        for name, pairs in timings.items()
    ]
    print_rows(("one offshore year, gzipped", "ms", "CPU ms"), rows)


def time_ingest(texts: dict[str, str], years: int, folder: Path) -> tuple[float, ...]:
    files = folder / f"{years}-years"
    files.mkdir()
    stations = {station: kind for station, kind in station_kinds().items() if kind in texts}
    for year in range(2018, 2018 + years):
        packed = {
            kind: gzip.compress(text.replace("YEAR", str(year)).encode(), 1)
            for kind, text in texts.items()
        }
        for station, kind in stations.items():
            (files / f"{station.lower()}h{year}.txt.gz").write_bytes(packed[kind])
    command = [sys.executable, "-m", "surfcast", "ingest", files, "--db", f"{files}.duckdb"]
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit("The ingest failed.")
    rows = years * sum(texts[kind].count("YEAR") for kind in stations.values())
    cpu_seconds = usage.ru_utime + usage.ru_stime
    peak_mb = usage.ru_maxrss // (1024**2 if sys.platform == "darwin" else 1024)
    return years, years * len(stations), rows, round(seconds, 1), round(cpu_seconds, 1), peak_mb


def main() -> None:
    texts = {kind: yearly_file(kind) for kind in MINUTES_BETWEEN_ROWS}
    with tempfile.TemporaryDirectory() as name:
        sample = Path(name, "51004h2023.txt.gz")
        sample.write_bytes(gzip.compress(texts["offshore"].replace("YEAR", "2023").encode()))
        compare_readers(sample)
        rows = [time_ingest(texts, int(years), Path(name)) for years in sys.argv[1:] or ["8"]]
    print()
    print_rows(("years", "files", "rows", "seconds", "CPU seconds", "peak MB"), rows)


if __name__ == "__main__":
    main()
