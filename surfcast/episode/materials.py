"""The data that agents are given. It is written once for each revision of the archive."""

import logging
import tempfile
import weakref
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from surfcast import archive
from surfcast.archive.connect import literal
from surfcast.contract import (
    DEVELOPMENT_END,
    EPOCH,
    HORIZON_HOURS,
    GuidanceKind,
    format_time,
    from_epoch_us,
)
from surfcast.grading.trial import write_issue_folder
from surfcast.loading.export import write_export
from surfcast.sandbox.folders import remove_folder

# A day earlier than it need be. The whole of a sample's window lies in the development years.
_LAST_SAMPLE_TIME = DEVELOPMENT_END - timedelta(hours=HORIZON_HOURS + 24)
# The short search is far quicker, and nearly always enough.
_SEARCH_STARTS = (_LAST_SAMPLE_TIME - timedelta(days=7), EPOCH)

logger = logging.getLogger("surfcast")


@dataclass(frozen=True)
class Sample:
    folder: Path
    issue_time: datetime


def _sample_time(connection: archive.Connection, spot: str, guidance: GuidanceKind) -> datetime:
    """The last development issue time that has this spot's guidance."""
    for start in _SEARCH_STARTS:
        span = ", ".join(f"timestamptz '{format_time(it)}'" for it in (start, _LAST_SAMPLE_TIME))
        [(latest_us,)] = connection.execute(f"""
            select max(epoch_us(issue_time))
            from rules_v1.gradable_hours({span}) join main.spots on point_id = guidance_point_id
            where spot = {literal(spot)} and guidance_kind = {literal(guidance)}
        """).fetchall()
        if latest_us is not None:
            return from_epoch_us(latest_us)
    logger.warning(
        "%s has no %s guidance before %d, so agents have none to fit on or to try a program with.",
        spot,
        guidance,
        DEVELOPMENT_END.year,
    )
    return _LAST_SAMPLE_TIME


class Materials:
    """The development archive and sample input folders. They go when nothing refers to this."""

    def __init__(self, db: Path, parent: Path) -> None:
        self._db = db
        self._folder = Path(tempfile.mkdtemp(dir=parent))
        # At exit, the parent's owner removes it.
        weakref.finalize(self, remove_folder, self._folder).atexit = False
        self.development = self._folder / "development"
        self.development.mkdir()
        write_export(db, self.development)
        self._times: dict[tuple[str, GuidanceKind], datetime] = {}
        self._folders: dict[tuple[datetime, GuidanceKind], Path] = {}

    def sample(self, spot: str, guidance: GuidanceKind) -> Sample:
        """Call it from one thread at a time."""
        if (spot, guidance) not in self._times:
            with archive.reading(self._db) as connection:
                self._times[spot, guidance] = _sample_time(connection, spot, guidance)
        issue_time = self._times[spot, guidance]
        if (issue_time, guidance) not in self._folders:
            folder = Path(tempfile.mkdtemp(dir=self._folder))
            write_issue_folder(self._db, folder, issue_time, guidance)
            self._folders[issue_time, guidance] = folder
        return Sample(self._folders[issue_time, guidance], issue_time)
