"""Verifying the store against today's observations, through the views that the shell also has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from surfcast import archive
from surfcast.archive import Connection
from surfcast.archive.connect import literal, rows_of
from surfcast.contract import format_time
from surfcast.errors import InputError, did_you_mean
from surfcast.locate import PathLike, archive_to_use
from surfcast.tabular import Rows, Tabular
from surfcast.verification import BREAKDOWNS, CHANNELS
from surfcast.verification.choice import Bound, Choice
from surfcast.verification.store import held_labels

Row = dict[str, Any]

BUSTS_LISTED = 5

_FIELDS = {channel: field for field, channel in CHANNELS.items()}

# A label's line gives these once, so its channels leave them out.
_NOT_REPEATED = ("label", "channel", "answered_share", "data_kind")


def in_channel(rows: Iterable[Row], channel: str) -> list[Row]:
    return [row for row in rows if row["channel"] == channel]


def _plain(value: Any) -> Any:
    """A value as JSON has it. Rounded, so that the order in which rows arrived cannot show."""
    if isinstance(value, float):
        return round(value, 12)
    if isinstance(value, datetime):
        return format_time(value)
    return value.isoformat() if isinstance(value, date) else value


def _without(row: Row, *names: str) -> Row:
    return {name: _plain(value) for name, value in row.items() if name not in names}


@dataclass(frozen=True)
class Verification(Tabular):
    """Some labels' figures. Each list has the rows of the view of the same name."""

    labels: list[str]
    data: str
    # The view verification, with a row for each label and channel that has pairs.
    figures: list[Row]
    # The rows of verification_by, for each breakdown that was asked for.
    breakdowns: Mapping[str, list[Row]]
    event_scores: list[Row]
    reliability: list[Row]
    forecast_busts: list[Row]
    # For each label with no figures: what `_first_unverified` gives.
    unverified: Mapping[str, Row | None]

    @property
    def guidance(self) -> str:
        """The kind of guidance that the baselines had: hindsight if any had that."""
        kinds = {row["guidance_kind"] for row in self.figures}
        return next((kind for kind in ("hindsight", "forecast") if kind in kinds), "none")

    @property
    def first_day(self) -> date:
        """The local day of the earliest observation that was used. There must be figures."""
        days: list[date] = [row["first_day"] for row in self.figures]
        return min(days)

    @property
    def last_day(self) -> date:
        days: list[date] = [row["last_day"] for row in self.figures]
        return max(days)

    def by_channel(self) -> dict[str, list[Row]]:
        """Each channel's rows of `figures`, in the order of their ranks."""
        channels = dict.fromkeys(row["channel"] for row in self.figures)
        return {channel: in_channel(self.figures, channel) for channel in channels}

    def to_rows(self) -> Rows:
        return Rows.of(self.figures)

    def to_dicts(self) -> list[Row]:
        """What `surfcast verify --json` prints: one for each label."""
        return [self._of_label(label) for label in self.labels]

    def _of_label(self, label: str) -> Row:
        def own(rows: list[Row], *left_out: str) -> list[Row]:
            return [_without(row, "label", *left_out) for row in rows if row["label"] == label]

        figures = [row for row in self.figures if row["label"] == label]
        # As in a grade under the rules v1, which lack these two baselines.
        absent = {"climatology_mae": None, "recent_mae": None}
        return {
            "label": label,
            "answered_share": _plain(figures[0]["answered_share"]) if figures else 0.0,
            "data": self.data,
            "guidance": self.guidance,
            "channels": {row["channel"]: _without(row, *_NOT_REPEATED) | absent for row in figures},
            "by": {name: own(rows, "data_kind") for name, rows in self.breakdowns.items()},
            "events": own(self.event_scores),
            "reliability": own(self.reliability),
            "busts": own(self.forecast_busts),
        }


def _known_labels(connection: Connection, choice: Choice) -> list[str]:
    """The labels chosen, once each is seen to be in the store or to name a graded program."""
    held = held_labels(connection)
    if not (held or choice.labels):
        raise InputError("The forecast store is empty. Add to it with `surfcast forecasts add`.")
    if others := [label for label in choice.labels if label not in held]:
        choice.set_variables(connection)
        graded = connection.execute("select distinct label from main.graded_forecasts").fetchall()
        for label in others:
            if (label,) not in graded:
                raise InputError(
                    f"There is no label {label!r}.{did_you_mean(label, held)} `surfcast forecasts "
                    "list` shows the labels. A graded program can be named too, unless its grade "
                    "is lean or was made in a world."
                )
    return list(choice.labels) or held


def _first_unverified(connection: Connection, label: str) -> Row | None:
    """A label's earliest chosen forecast, with the time of the observation `nearest` to it."""
    first = f"""
        select place, channel, issue_time, valid_from, valid_to from main.chosen_forecasts
        where label = {literal(label)}
        order by valid_to <= issue_time, valid_from, place, channel limit 1
    """
    for row in rows_of(connection, first):
        observations = (
            "main.surf_reports using (spot)"
            if row["channel"] in ("surf", "rating")
            else f"main.buoys on buoy_id = station_id and {_FIELDS[row['channel']]} is not null"
        )
        nearest = f"""
            select arg_min(observed_at, abs(epoch(observed_at - valid_from))) as nearest,
                max(observed_at) as latest
            from ({first}) join main.place_sites using (place) join main.sites using (site)
            join {observations}
        """
        return row | rows_of(connection, nearest)[0]
    return None


def read_verification(
    connection: Connection, choice: Choice, by: Sequence[str] = ()
) -> Verification:
    labels = _known_labels(connection, choice)
    choice.apply(connection)
    breakdowns = {
        name: rows_of(connection, f"from main.verification_by('{BREAKDOWNS[name]}')") for name in by
    }
    events = """
        from main.event_scores
        order by channel, threshold, shore nulls first, lead_day nulls first, label
    """
    busts = f"from main.forecast_busts where rank <= {BUSTS_LISTED} order by channel, label, rank"
    figures = rows_of(connection, "from main.verification")
    verified = {row["label"] for row in figures}
    return Verification(
        labels,
        archive.archive_info(connection).data_kind or "real",
        figures,
        breakdowns,
        rows_of(connection, events),
        rows_of(connection, "from main.reliability order by all"),
        rows_of(connection, busts),
        {label: _first_unverified(connection, label) for label in labels if label not in verified},
    )


def verify(
    *labels: str,
    db: PathLike | None = None,
    since: Bound = None,
    until: Bound = None,
    by: str | Sequence[str] = (),
    thresholds: Sequence[str] = (),
) -> Verification:
    """Verify stored forecasts against today's observations, and rank the labels in each channel.

    A label may also be the name of a graded program. With none, every label in the store is taken.
    `since` and `until` bound the observations, and are days at the site or instants. `by` names
    breakdowns such as "day" or "shore". `thresholds`, such as ["surf=15"], replace the regions'.
    """
    by = [by] if isinstance(by, str) else by
    if unknown := [name for name in by if name not in BREAKDOWNS]:
        raise InputError(
            f"There is no breakdown {unknown[0]!r}. Use one of {', '.join(BREAKDOWNS)}."
        )
    choice = Choice.checked(labels, since, until, thresholds)
    with archive.reading(archive_to_use(db)) as connection:
        return read_verification(connection, choice, by)
