"""`score`: adding a table of forecasts to the store, and verifying that table alone.

A table of values for spots and hours is what a program prints, so it is also recorded as a grade
is, under any version of the rules, for `show`, `compare` and `report`.
"""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

import polars as pl

from surfcast import archive
from surfcast.archive.connect import require_room_for_a_grade
from surfcast.archive.journal import IngestJournal
from surfcast.archive.records import UNRECORDED
from surfcast.archive.rules import read_rules, trusted_rules
from surfcast.contract import DEFAULT_RULES, TABLE_GUIDANCE_KINDS
from surfcast.data.api import read_catalog
from surfcast.datagen.sources.parsed import listed, quoted
from surfcast.errors import ArchiveBusyError, InputError
from surfcast.folders import private_folder
from surfcast.grading.recording import record_grade
from surfcast.grading.results import Score, read_score
from surfcast.grading.scoring import explaining_sql_faults, new_grade_id
from surfcast.grading.tables import NoBaselineError, TableScorer
from surfcast.locate import PathLike, archive_to_record_in
from surfcast.verification import CHANNELS
from surfcast.verification.choice import Choice
from surfcast.verification.reading import Offered, read_tables, require_tables
from surfcast.verification.store import lodge, require_same_kind_of_data
from surfcast.verification.verify import Verification, read_verification
from surfcast.verification.wording import why_unverified

logger = logging.getLogger("surfcast")

UNCERTAINTY_FIGURES = ("interval_score", "coverage", "claimed_coverage", "pinball", "crps", "brier")
# Long enough for another grader to finish reading, as for a grade's record.
_WAIT_SECONDS = 2.0


@dataclass(frozen=True, kw_only=True)
class ScoreWithUncertainty(Score):
    """The score of a table that also has ranges, quantiles, members or probabilities."""

    verification: Verification

    def to_dict(self) -> dict[str, Any]:
        line = super().to_dict()
        del line["verification"]
        for row in self.verification.figures:
            channel = line["channels"].setdefault(row["channel"], {"pairs": row["pairs"]})
            channel |= {name: row[name] for name in UNCERTAINTY_FIGURES}
        return line


def _lodge_unless_busy(path: Path, by_label: Mapping[str, Offered]) -> None:
    try:
        with archive.writing(path, wait_seconds=_WAIT_SECONDS) as connection:
            lodge(connection, by_label, IngestJournal("forecasts add"))
    except ArchiveBusyError:
        logger.warning(
            "%s is open elsewhere, so these forecasts are scored but not added. Add them later "
            "with `surfcast forecasts add`.",
            path,
        )


def _verify_alone(path: Path, label: str, offered: Offered) -> Verification:
    """The figures of these rows, whatever else the label holds."""
    with archive.reading(path) as connection:
        connection.execute(
            "create temp table lodged_forecasts as from main.lodged_forecasts limit 0"
        )
        # A journal that already has a number writes nothing to the archive.
        lodge(connection, {label: offered}, IngestJournal(number=1))
        verification = read_verification(connection, Choice([label]))
    if not verification.figures:
        raise InputError(
            f"Nothing to pair with. {why_unverified(verification.unverified[label])} If the "
            "observations are yet to come, use `surfcast forecasts add`."
        )
    return verification


def _is_lone_member(rows: pl.DataFrame) -> bool:
    return rows["statistic"].eq_missing("member").all() and rows["level"].n_unique() == 1


def _program_hours(rows: pl.DataFrame) -> pl.DataFrame | None:
    """Its single values, as rows of offered_hours, if the whole table is for spots and hours."""
    # The names of buoys and shores have a space, and no spot's id has.
    if "valid_to" in rows or rows["place"].unique().str.contains(" ").any():
        return None
    # An ensemble of one member is a single value.
    if "statistic" in rows and not _is_lone_member(rows):
        rows = rows.filter(pl.col("statistic").fill_null("value") == "value")
    wanted = [name for name in (*CHANNELS, "guidance_kind") if name in rows]
    return rows.select("issue_time", "valid_at", *wanted, spot="place") if rows.height else None


@dataclass(frozen=True)
class _Scoring:
    """One call of `score`: the archive, and the rules and guidance if any were asked for."""

    path: Path
    rules: str | None
    guidance: str | None

    @staticmethod
    def checked(db: PathLike | None, rules: str | None, guidance: str | None) -> "_Scoring":
        if guidance not in (None, *TABLE_GUIDANCE_KINDS):
            kinds = ", ".join(TABLE_GUIDANCE_KINDS)
            raise InputError(f"There is no guidance of the kind {guidance!r}. Use one of {kinds}.")
        return _Scoring(archive_to_record_in(db), rules, guidance)

    def read(
        self, tables: Sequence[Any], label: str | None, read_options: dict[str, Any]
    ) -> dict[str, Offered]:
        """The rows of the tables by label, once the archive is seen to be able to score them."""
        with archive.reading(self.path) as connection:
            read_rules(connection, self.rules or DEFAULT_RULES)
            catalog = read_catalog(connection)
            data_kind = archive.archive_info(connection).data_kind
        offered = read_tables(tables, catalog, read_options)
        require_same_kind_of_data(data_kind, offered.rows)
        # A table of one model goes under the file's name, unless --where picked that model.
        if len(offered.models) == 1 and not (label or read_options.get("where")):
            label = offered.name
        return offered.by_label(label)

    def score(self, by_label: Mapping[str, Offered]) -> list[Score | Verification]:
        """Nothing is lodged or recorded until every label has its score."""
        require_room_for_a_grade(self.path)
        results = []
        with private_folder() as work:
            for label, offered in by_label.items():
                try:
                    results.append(self._score_label(work / new_grade_id(), label, offered))
                except InputError as error:
                    if len(by_label) == 1:
                        raise
                    raise InputError(f"The model {quoted(label)}: {error}") from None
            _lodge_unless_busy(self.path, by_label)
            for result in results:
                if isinstance(result, Score):
                    record_grade(self.path, work / result.grade_id)
        return results

    def _score_label(self, record: Path, label: str, offered: Offered) -> Score | Verification:
        if (hours := _program_hours(offered.rows)) is None:
            if self.guidance or self.rules not in (None, DEFAULT_RULES):
                raise InputError(
                    "--rules and --guidance apply only to a table of single values for spots and "
                    "hours. Leave them out."
                )
            return _verify_alone(self.path, label, offered)
        try:
            scored = self._score_as_a_grade(record, label, hours, offered.identity)
        except NoBaselineError:
            return _verify_alone(self.path, label, offered)
        if hours.height == offered.rows.height:
            return scored
        # The other rows are ranges, quantiles, members or probabilities.
        figures = {field.name: getattr(scored, field.name) for field in fields(scored)}
        verification = _verify_alone(self.path, label, offered)
        return ScoreWithUncertainty(**figures, verification=verification)

    def _score_as_a_grade(
        self, record: Path, label: str, hours: pl.DataFrame, identity: bytes
    ) -> Score:
        if self.guidance:
            hours = hours.with_columns(guidance_kind=pl.lit(self.guidance))
        record.mkdir()
        with archive.reading(self.path, to_grade=True) as connection:
            rules = trusted_rules(connection, self.rules or DEFAULT_RULES)
            scorer = TableScorer(connection, record, rules)
            with explaining_sql_faults():
                scorer.save_hours(hours.to_arrow(compat_level=pl.CompatLevel.newest()))
                scorer.score_table(label, hashlib.sha256(identity).hexdigest())
            scored = replace(read_score(connection, UNRECORDED), grade_id=record.name)
        if self.guidance and scored.guidance != self.guidance:
            raise InputError(
                f"The archive has {self.guidance} guidance for under half of these runs. "
                "Leave out --guidance."
            )
        return scored


def score(
    *tables: PathLike | Any,
    db: PathLike | None = None,
    label: str | None = None,
    rules: str | None = None,
    guidance: Literal["forecast", "hindsight", "none"] | None = None,
    **read_options: Any,
) -> Score | Verification:
    """Add files or data frames of forecasts as `add_forecasts` does, and score them as one table.

    Values for spots and hours give a Score, which is recorded. Any other table, or one for which
    there is no baseline, gives a Verification. `label` is by default the first file's name.

    Raises InputError for a table of several models, which `score_models` takes.
    """
    require_tables(tables, label)
    scoring = _Scoring.checked(db, rules, guidance)
    by_label = scoring.read(tables, label, read_options)
    if len(by_label) > 1:
        raise InputError(
            f"The table has the models {listed(list(by_label), 12)}. `surfcast.score_models` "
            "scores each under its own label, and `where={COLUMN: VALUE}` picks one."
        )
    return scoring.score(by_label)[0]


def score_models(
    *tables: PathLike | Any,
    db: PathLike | None = None,
    label: str | None = None,
    rules: str | None = None,
    guidance: Literal["forecast", "hindsight", "none"] | None = None,
    **read_options: Any,
) -> list[Score | Verification]:
    """As `score`, with a result for each model in the tables, in the order that they appear.

    Each of several models is recorded under its own name, or as `label/name` if there is a label.
    If one of them cannot be scored, none is recorded.
    """
    require_tables(tables, label)
    scoring = _Scoring.checked(db, rules, guidance)
    return scoring.score(scoring.read(tables, label, read_options))
