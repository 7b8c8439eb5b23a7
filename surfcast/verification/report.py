"""A verification as one HTML page, for someone who will read only its first screen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from surfcast import archive
from surfcast.archive import Connection
from surfcast.archive.connect import rows_of
from surfcast.locate import PathLike, archive_to_use
from surfcast.pages.files import page_path, save_page
from surfcast.text import CHANNEL_NAMES
from surfcast.verification import charts, tables, wording
from surfcast.verification.choice import Bound, Choice
from surfcast.verification.verify import (
    BUSTS_LISTED,
    Row,
    Verification,
    in_channel,
    read_verification,
)

# With no --from, the latest period is this long, or half of all the days if that is less.
LATEST_DAYS = 30


@dataclass(frozen=True)
class Period:
    """Some days, with the rows that the view verification has for them."""

    first: date
    last: date
    figures: list[Row]

    def __str__(self) -> str:
        year = f" {self.first.year}" if self.first.year != self.last.year else ""
        return f"{self.first.day} {self.first:%B}{year} to {self.last.day} {self.last:%B %Y}"


def _read_period(connection: Connection, choice: Choice, last: date, days: int) -> Period:
    first = last - timedelta(days=days - 1)
    replace(choice, since=first.isoformat(), until=last.isoformat()).apply(connection)
    return Period(first, last, rows_of(connection, "from main.verification"))


def _latest_and_before(
    connection: Connection, choice: Choice, whole: Period
) -> tuple[Period, Period]:
    """The two periods that "What changed" compares, which are equally long."""
    days, latest = (whole.last - whole.first).days + 1, whole
    if not choice.since:
        days = max(1, min(LATEST_DAYS, days // 2))
        latest = _read_period(connection, choice, whole.last, days)
    return latest, _read_period(connection, choice, latest.first - timedelta(days=1), days)


def _channel_section(
    verification: Verification, channel: str, latest: Period, before: Period
) -> dict[str, Any]:
    ranking = in_channel(verification.figures, channel)
    details = [
        tables.ranking_table(in_channel(rows, channel), by)
        for by, rows in verification.breakdowns.items()
    ]
    details += [tables.events_table(verification, channel, by) for by in ("day", "shore")]
    return {
        "name": CHANNEL_NAMES[channel],
        "verdict": wording.verdict(ranking),
        "change": wording.change(
            ranking[0], in_channel(latest.figures, channel), in_channel(before.figures, channel)
        ),
        "ranking": tables.ranking_table(ranking),
        "charts": charts.channel_charts(verification, channel),
        "tables": [
            tables.uncertainty_table(ranking),
            tables.events_table(verification, channel),
            tables.busts_table(verification, channel, BUSTS_LISTED),
        ],
        "details": [*details, tables.reliability_table(verification, channel)],
    }


def _render(connection: Connection, choice: Choice) -> str:
    # Jinja is slow to import, and only a report needs it.
    from surfcast.pages.rendering import Templates

    verification = read_verification(connection, choice, ("day", "month"))
    periods, sections = {}, []
    if verification.figures:
        whole = Period(verification.first_day, verification.last_day, verification.figures)
        latest, before = _latest_and_before(connection, choice, whole)
        periods = {"whole": whole, "latest": latest, "before": before}
        sections = [
            _channel_section(verification, channel, latest, before)
            for channel in verification.by_channel()
        ]
    return Templates(__package__).render(
        "page.html",
        f"SurfCast report: verification of {', '.join(verification.labels)}",
        channels=sections,
        periods=periods,
        labels=verification.labels,
        kinds=wording.kinds_of_data(verification),
        is_synthetic=verification.data == "synthetic",
        cautions=wording.cautions(verification),
        area={"left": charts.LEFT, "right": charts.RIGHT, "bottom": charts.BOTTOM},
    )


def write_verification_report(
    labels: str | Sequence[str],
    output: PathLike,
    *,
    db: PathLike | None = None,
    since: Bound = None,
    until: Bound = None,
    thresholds: Sequence[str] = (),
) -> Path:
    """Write one self-contained HTML page of what `verify` finds, and return its path.

    With no labels, it has them all. `output` appears whole or not at all, and replaces nothing but
    an HTML file.
    """
    choice = Choice.checked(labels, since, until, thresholds)
    destination = page_path(output)
    with archive.reading(archive_to_use(db)) as connection:
        page = _render(connection, choice)
    save_page(destination, page)
    return destination
