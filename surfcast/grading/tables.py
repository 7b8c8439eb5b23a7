"""Scoring a table of forecasts that were made elsewhere.

Its rows become a record's runs and forecasts, which are then scored as a grade's are. It differs
only in that no program ran, and that it may leave hours out.
"""

import logging

import pyarrow as pa

from surfcast.archive import Connection
from surfcast.archive.connect import limit_memory
from surfcast.archive.records import record_file, write_to_record
from surfcast.archive.shadow import shadow_with_record
from surfcast.contract import HORIZON_HOURS
from surfcast.errors import InputError
from surfcast.grading.scoring import Provenance, Scorer

logger = logging.getLogger("surfcast")


class NoBaselineError(InputError):
    """A table has pairs, and no baseline has a value for any of them."""


def _take_hours(connection: Connection, hours: pa.Table) -> None:
    """Make table_hours a temporary table of these rows, or refuse them for their first fault."""
    connection.register("given_hours", hours)
    connection.execute("""
        create temp view offered_hours as
        from archive.main.offered_hours union all by name from given_hours;
        create temp table table_hours as from archive.main.table_hours
    """)
    [(fault, count)] = connection.sql("select min(fault), count(*) from table_faults").fetchall()
    if count:
        others = f" Other hours with faults: {count - 1:,}." if count > 1 else ""
        raise InputError(fault + others)
    [(outside, off_the_hour)] = connection.sql(f"""
        select count(*) filter (lead_h not between 1 and {HORIZON_HOURS}), (
            select count(*) from main.offered_hours
            where epoch_us(issue_time) % 3600000000 != 0 or epoch_us(valid_at) % 3600000000 != 0
        )
        from main.table_hours
    """).fetchall()
    if outside:
        logger.info(
            "Leads outside 1 to %d h are not scored: %d rows. `surfcast verify` covers the longer "
            "ones.",
            HORIZON_HOURS,
            outside,
        )
    if off_the_hour:
        logger.info("Issue times are moved on to the hour, and valid times to the nearest one.")


def _with_stored_columns(table: str, query: str) -> str:
    """The query's rows in all the columns of a stored table, with nulls for those that it lacks."""
    return f"(from archive.main.{table} limit 0) union all by name ({query})"


class TableScorer(Scorer):
    """Scores a table as a grade. Give it the rows with `save_hours`, then call `score_table`."""

    # Less than a grade has, because the reader of the table keeps some of the memory that it used.
    memory_gigabytes = 1.25

    def save_hours(self, hours: pa.Table) -> None:
        """Write rows of offered_hours into the record, as its runs and forecasts."""
        limit_memory(self.connection, self.memory_gigabytes)
        _take_hours(self.connection, hours)
        self.connection.execute("create temp table table_runs as from archive.main.table_runs")
        for name in ("runs", "forecasts"):
            rows = _with_stored_columns(f"grade_{name}", f"from main.table_{name}")
            write_to_record(self.connection, self.record, f"grade_{name}", rows)
        self.connection.execute(
            "drop table temp.main.table_hours; drop view temp.main.offered_hours"
        )
        self.connection.unregister("given_hours")

    def score_table(self, label: str, sha256: str) -> None:
        query = "select min(guidance_kind) from main.table_runs"
        [(guidance,)] = self.connection.execute(query).fetchall()
        self.score(Provenance(label, sha256, None, guidance, isolation="none"))

    def stage_rows(self, stage: str) -> str:
        """No program ran, so no run failed and there is nothing to check."""
        if stage == "verdicts":
            return _with_stored_columns(
                "grade_verdicts",
                "select grade_id, run_id, true as gave_forecast, false as failed "
                "from main.table_runs",
            )
        if stage == "checks":
            return "from archive.main.grade_checks limit 0"
        return super().stage_rows(stage)

    def save_pairs(self) -> None:
        """Save all the possible pairs, count them, and then keep those that can be scored."""
        self.connection.execute(f"create temp view grade_pairs as {self.stage_rows('pairs')}")
        self.save("pairs", self.stage_rows("offered_pairs"))
        self._save_coverage()
        if self.connection.sql("from main.grade_pairs where error is null limit 1").fetchall():
            all_pairs = record_file(self.record, "offered_pairs")
            record_file(self.record, "grade_pairs").rename(all_pairs)
            shadow_with_record(self.connection, self.record, "offered_pairs")
            self.save("pairs", "from offered_pairs where error is not null")
            all_pairs.unlink()

    def _save_coverage(self) -> None:
        """Count the possible pairs of the table's runs, and of the runs that it left out."""
        counts = self.stage_rows("table_coverage")
        [(given, omitted)] = self.connection.sql(
            "select (select count(*) from main.table_runs), count(*) from main.omitted_runs"
        ).fetchall()
        if omitted:
            logger.info(
                "The table has %s of the %s runs that its spots and cadence imply. The others "
                "count as unanswered.",
                f"{given:,}",
                f"{given + omitted:,}",
            )
            self.connection.execute(f"create temp view table_truth as {self.stage_rows('truth')}")
            counts = f"""
                select grade_id, channel, coalesce(sum(columns('pairs$'))::bigint, 0) as "\\0"
                from ({counts} union all by name from main.omitted_pairs)
                group by grade_id, channel
            """
        self.save("coverage", counts)

    def reward_row(self) -> str:
        return f"""
            select *, true as gate_open, null::double as reward, null::double as software
            from {self.rules.view("table_skill")}
        """

    def nothing_to_score(self) -> InputError:
        [(runs, possible, answered)] = self.connection.sql("""
            select (select count(*) from main.grade_runs), sum(possible_pairs), sum(answered_pairs)
            from main.grade_coverage
        """).fetchall()
        if not runs:
            why = f"no row is for 1 to {HORIZON_HOURS} hours after its issue time. Check the times."
        elif not possible:
            why = (
                "the archive has no observations at those spots and times. Ingest them first, or "
                "keep the forecasts until then with `surfcast forecasts add`."
            )
        elif not answered:
            why = (
                f"none of the {possible:,} observations after those issue times is at an hour and "
                "in a channel that the table forecasts. Check its time zone."
            )
        else:
            return NoBaselineError("There is no guidance, and no observation to persist.")
        return InputError(f"Nothing to pair with: {why}")
