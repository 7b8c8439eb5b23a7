"""Downloading sources into an archive, one after another, and accounting for every file."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from surfcast import archive
from surfcast.archive.journal import IngestJournal
from surfcast.data.archives import years_of
from surfcast.data.catalog import catalog_of
from surfcast.data.loading import SourceFile, load_files, load_model_runs
from surfcast.datagen.downloads import client, gfs_wave, goddard_caldwell, pacioos
from surfcast.datagen.downloads.cache import Cache
from surfcast.datagen.downloads.choices import FIRST_YEAR, chosen_places, chosen_years
from surfcast.datagen.downloads.download import (
    Download,
    RequestResult,
    count_requests,
)
from surfcast.datagen.downloads.source import Request, Source
from surfcast.errors import InputError
from surfcast.locate import PathLike, archive_to_fill

# Before PacIOOS's list is known, the share of bulletins that its gaps are guessed to need.
_LIKELY_GAP_SHARE = 0.1
# How many years before the train year are fetched by default.
_DEVELOPMENT_YEARS = 6
_MAX_WARNINGS_PER_SOURCE = 5
_DEFAULT_CACHE_NAME = "surfcast-downloads"

# It is given a source's name, the files done and the files known so far.
Progress = Callable[[str, int, int], None]

logger = logging.getLogger("surfcast")


@dataclass(frozen=True)
class SourceEstimate:
    """What is left to download from one source. Sizes and times are guesses."""

    source: str
    base_url: str
    cached: int
    requests: int
    megabytes: float
    minutes: float


@dataclass
class SourceReport:
    """What became of one source's files."""

    source: str
    downloaded: int = 0
    cached: int = 0
    # The service has no such file, as for a buoy that was out of the water that year.
    absent: int = 0
    # Of the files that this fetch loaded, which leaves out those that the archive had.
    rows_read: int = 0
    rows_kept: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    # The rest are by the file's name in the cache. Sound files that gave no rows, and why:
    empty: dict[str, str] = field(default_factory=dict)
    # Files that could not be had, or brought up to date, and why:
    missing: dict[str, str] = field(default_factory=dict)
    # What the readers remarked on, such as lines that they could not read:
    notes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    years_with_rows: set[int] = field(default_factory=set)
    years_asked: set[int] = field(default_factory=set)
    stopped_because: str = ""

    @property
    def complete(self) -> bool:
        """Whether every file was answered for, and some had rows."""
        return not self.missing and bool(self.years_with_rows or not self.years_asked)


def _estimate(source: Source, cache: Cache, unnamed: int, named: list[Request]) -> SourceEstimate:
    """`unnamed` counts the requests that cannot be made until a list of files is downloaded."""
    wanted = [request for request in named if not cache.is_final(request)]
    count = unnamed + len(wanted)
    weight = unnamed + sum(request.weight for request in wanted)
    seconds = max(count * source.typical_seconds / source.connections, weight * source.gap_seconds)
    megabytes = count * source.typical_bytes / 1e6
    cached = len(named) - len(wanted)
    return SourceEstimate(source.name, source.base_url, cached, count, megabytes, seconds / 60)


def _default_years(db: PathLike | None) -> range:
    own = years_of(db)
    last = min(own.test, client.CLOCK.now().year)
    first = max(own.train - _DEVELOPMENT_YEARS, FIRST_YEAR)
    return range(min(first, last), last + 1)


def _require_real_archive(path: Path) -> None:
    """Refuse now what could not be written after hours of downloading."""
    if not path.parent.is_dir():
        raise InputError(
            f"Cannot make {path}: there is no folder {path.parent}. Make the folder first."
        )
    if path.exists():
        with archive.reading(path) as connection:
            if archive.archive_info(connection).data_kind == "synthetic":
                raise InputError(
                    f"{path} holds synthetic data, and one archive never mixes real and synthetic. "
                    "Name another archive with --db."
                )


@dataclass(frozen=True)
class FetchPlan:
    """What a fetch asks for, and where the replies and their rows go."""

    archive_path: Path
    cache_folder: Path
    years: Sequence[int]
    sources: Sequence[Source]

    @staticmethod
    def checked(
        db: PathLike | None,
        cache: PathLike | None,
        years: str | int | Iterable[int] | None,
        sources: Sequence[Source],
    ) -> "FetchPlan":
        wanted_years = chosen_years(_default_years(db) if years is None else years)
        path = archive_to_fill(db)
        _require_real_archive(path)
        folder = Path(cache).expanduser() if cache else path.parent / _DEFAULT_CACHE_NAME
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Name another with --cache.")
        return FetchPlan(path, folder, wanted_years, sources)

    def for_places(self, islands: str | Iterable[str], spots: str | Iterable[str]) -> "FetchPlan":
        """The plan that asks only for what these islands and spots of the archive need."""
        catalog = catalog_of(self.archive_path)
        wanted = chosen_places(catalog, islands, spots)
        sources = [replace(source, catalog=catalog, wanted=wanted) for source in self.sources]
        return replace(self, sources=sources)

    def estimate(self) -> list[SourceEstimate]:
        """What is left to download. This reads the cache, and asks no service."""
        estimates = []
        # None unless PacIOOS is fetched too, and empty until its list of runs is in the cache.
        run_days = None
        for source in self.sources:
            cache = Cache(self.cache_folder / source.name)
            unnamed, named = count_requests(source.requests(self.years, client.CLOCK.now()), cache)
            if source.name == pacioos.SOURCE.name:
                run_days = {request.run_at.date() for request in named if request.run_at}
            elif source.name == gfs_wave.SOURCE.name and run_days:
                named = list(gfs_wave.filling_gaps(named, run_days))
            elif source.name == gfs_wave.SOURCE.name and run_days is not None:
                unnamed, named = round(len(named) * _LIKELY_GAP_SHARE), []
            estimates.append(_estimate(source, cache, unnamed, named))
        return estimates

    def download(self, offline: bool, progress: Progress | None) -> tuple[SourceReport, ...]:
        if offline and not self.cache_folder.is_dir():
            raise InputError(
                f"There is no cache at {self.cache_folder}. Name one with --cache, or leave out "
                "--offline."
            )
        fetch = _Fetch(self, offline, progress)
        return tuple(fetch.source(source) for source in self.sources)


def _loaded_hashes(path: Path) -> dict[str, str]:
    if not path.exists():
        return {}
    # Reports and bulletins may have rows for a spot or point that was added after they were read.
    query = """
        select origin, arg_max(sha256, file_number) from main.source_files, main.archive_info
        where (ingested_at < catalog_changed_at and format in ('omrhfo', 'gfs-wave')) is not true
        group by origin
    """
    with archive.reading(path) as connection:
        return dict(connection.execute(query).fetchall())


def _account(report: SourceReport, outcome: RequestResult) -> None:
    name, year = outcome.request.name, outcome.request.year
    if year:
        report.years_asked.add(year)
    if outcome.failure:
        report.missing[name] = str(outcome.failure)
        is_news = not isinstance(outcome.failure, client.StoppedError)
        if is_news and len(report.missing) <= _MAX_WARNINGS_PER_SOURCE:
            logger.warning("%s: %s: %s", report.source, name, outcome.failure)
    elif not outcome.sha256:
        report.absent += 1
    elif outcome.is_fresh:
        report.downloaded += 1
    else:
        report.cached += 1
    if outcome.empty_because:
        report.empty[name] = outcome.empty_because
    elif outcome.sha256 and year:
        report.years_with_rows.add(year)
    if parsed := outcome.parsed:
        report.rows_read += parsed.rows_read
        report.rows_kept += parsed.rows_kept
        report.dropped.update(parsed.dropped)
        if parsed.notes:
            report.notes[name] = parsed.notes


@dataclass
class _Fetch:
    """A plan under way. No lock is held while anything is downloaded or parsed."""

    plan: FetchPlan
    offline: bool
    progress: Progress | None
    # The days that PacIOOS has a run for, or may have. GFS-Wave fills in after the others.
    _run_days: set[date] = field(default_factory=set)
    _journal: IngestJournal = field(default_factory=lambda: IngestJournal("fetch"))

    def source(self, source: Source) -> SourceReport:
        report = SourceReport(source.name)
        requests = source.requests(self.plan.years, client.CLOCK.now())
        if source.name == gfs_wave.SOURCE.name:
            requests = gfs_wave.filling_gaps(requests, self._run_days)
        if source.name == goddard_caldwell.SOURCE.name and (requests := list(requests)):
            # A year that no listing names leads to no request, and would otherwise go unremarked.
            report.years_asked.update(self.plan.years)
        cache = Cache(self.plan.cache_folder / source.name)
        loaded = _loaded_hashes(self.plan.archive_path)
        is_runs = source.name in (pacioos.SOURCE.name, gfs_wave.SOURCE.name)
        with closing(cache), ExitStack() as stack:
            asker = None if self.offline else stack.enter_context(closing(client.Client(source)))
            download = Download(source, cache, asker, loaded)
            outcomes = stack.enter_context(closing(download.outcomes(requests)))
            files = self._files(report, download, outcomes)
            if not is_runs:
                loads = load_files(self.plan.archive_path, files, self._journal)
                report.notes |= {load.name: load.notes for load in loads if load.notes}
            elif notes := load_model_runs(self.plan.archive_path, files, self._journal):
                report.notes["its runs"] = tuple(notes)
        report.stopped_because = asker.stopped_because if asker else ""
        return report

    def _files(
        self, report: SourceReport, download: Download, outcomes: Iterator[RequestResult]
    ) -> Iterator[SourceFile]:
        for done, outcome in enumerate(outcomes, 1):
            _account(report, outcome)
            request, answer = outcome.request, outcome.answer
            # A failed request is no gap in the runs: the next fetch may well get it.
            is_gap = not outcome.failure and (outcome.empty_because or not outcome.sha256)
            if report.source == pacioos.SOURCE.name and request.run_at and not is_gap:
                self._run_days.add(request.run_at.date())
            if self.progress:
                self.progress(report.source, done, download.requests_known)
            if outcome.parsed and answer:
                yield SourceFile(
                    request.name, answer.url, outcome.sha256, request.options, outcome.parsed
                )
