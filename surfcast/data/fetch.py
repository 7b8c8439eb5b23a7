"""Building the real archive from public services.

The downloaders are imported inside each function, so that using an archive never loads httpx.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from surfcast.contract import GuidanceKind
from surfcast.locate import PathLike

if TYPE_CHECKING:
    from surfcast.data.downloading import SourceEstimate, SourceReport
    from surfcast.datagen.downloads.checking import SourceCheck


@dataclass(frozen=True)
class FetchReport:
    """What a fetch did, by source."""

    archive: Path
    cache: Path
    sources: tuple[SourceReport, ...]

    @property
    def complete(self) -> bool:
        return all(source.complete for source in self.sources)


def check_sources(
    sources: str | Iterable[str] | None = None,
    *,
    guidance: GuidanceKind | None = None,
    mirrors: Mapping[str, str] | None = None,
) -> list[SourceCheck]:
    """Ask each source, by default all of them, for one small file, and read it. Nothing is kept."""
    from surfcast.datagen.downloads import checking, choices

    if not sources and not guidance:
        sources = choices.SOURCES
    return checking.check(choices.chosen_sources(sources, guidance, mirrors or {}))


def estimate_fetch(
    db: PathLike | None = None,
    *,
    years: str | int | Iterable[int] | None = None,
    sources: str | Iterable[str] | None = None,
    guidance: GuidanceKind | None = None,
    cache: PathLike | None = None,
    mirrors: Mapping[str, str] | None = None,
    islands: str | Iterable[str] = (),
    spots: str | Iterable[str] = (),
) -> list[SourceEstimate]:
    """What `fetch` with these arguments has left to download. It asks nothing of any service."""
    from surfcast.data.downloading import FetchPlan
    from surfcast.datagen.downloads.choices import chosen_sources

    chosen = chosen_sources(sources, guidance, mirrors or {})
    plan = FetchPlan.checked(db, cache, years, chosen).for_places(islands, spots)
    return plan.estimate()


def fetch(
    db: PathLike | None = None,
    *,
    years: str | int | Iterable[int] | None = None,
    sources: str | Iterable[str] | None = None,
    guidance: GuidanceKind | None = None,
    cache: PathLike | None = None,
    mirrors: Mapping[str, str] | None = None,
    islands: str | Iterable[str] = (),
    spots: str | Iterable[str] = (),
    offline: bool = False,
    progress: Callable[[str, int, int], None] | None = None,
) -> FetchReport:
    """Download public data into the archive, which is made if it is missing.

    The `sources` are ndbc and lifeguards, with pacioos and gfs-wave for "forecast" `guidance`, the
    default, or erddap and open-meteo for "hindsight". The source goddard-caldwell, a daily record
    of Oʻahu's surf, is fetched only if it is named. Downloads are kept in the folder `cache`, by
    default beside the archive, so a second call resumes, and an `offline` one needs no network.
    `mirrors` gives another base URL by source. `progress` gets (source, done, total).
    With `islands` or `spots`, only what those spots need is fetched. The `years` are by default
    the archive's train and test years and the six before them.

    A source that fails raises nothing, and the others are kept: check the report's `complete`.
    """
    from surfcast.data.downloading import FetchPlan
    from surfcast.datagen.downloads.choices import chosen_sources

    chosen = chosen_sources(sources, guidance, mirrors or {})
    plan = FetchPlan.checked(db, cache, years, chosen).for_places(islands, spots)
    return FetchReport(plan.archive_path, plan.cache_folder, plan.download(offline, progress))
