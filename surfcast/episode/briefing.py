"""Filling in prompt.jinja, from an archive's rules and from what its data holds for a task."""

import math
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from cachetools import Cache, cachedmethod

from surfcast import archive, contract
from surfcast.archive import Connection
from surfcast.archive.connect import rows_of
from surfcast.archive.rules import Rules
from surfcast.episode.limits import ShellLimits
from surfcast.episode.mounts import EPISODE_LIBRARIES, FITTING_LIBRARIES
from surfcast.episode.settings import Submitting
from surfcast.episode.survey import Reach, Survey
from surfcast.episode.walls import WORKSPACE
from surfcast.grading.draws import (
    ISSUE_TIMES_PER_TASK,
    RUNS_PER_MIXED_TASK,
    RUNS_PER_WILD_TASK,
    SPOTS_PER_TASK,
)
from surfcast.grading.reward_formula import own_reward_sql
from surfcast.grading.tasks import Task
from surfcast.inputs.dictionary import data_dictionary
from surfcast.sandbox import RunOptions
from surfcast.worlds.api import Recipe

DEVELOPMENT_FOLDER = Path("/data/development")
SAMPLE_FOLDER = Path("/data/sample")
SAMPLE_TIME_VARIABLE = "SAMPLE_ISSUE_TIME"

# Some of the template's variables, by name.
_Facts = dict[str, Any]


@cache
def _template() -> jinja2.Template:
    # Markdown for a model, not HTML, so nothing is escaped.
    engine = jinja2.Environment(trim_blocks=True, undefined=jinja2.StrictUndefined)
    engine.filters["number"] = "{:.12g}".format
    engine.filters["megabytes"] = lambda size_bytes: f"{size_bytes / 1024**2:,g} MB"
    engine.globals.update(
        other_spots=SPOTS_PER_TASK - 1,
        issue_times=ISSUE_TIMES_PER_TASK,
        horizon=contract.HORIZON_HOURS,
        history_days=contract.HISTORY_HOURS // 24,
        entry_point=contract.ENTRY_POINT,
        workspace=WORKSPACE,
        development=DEVELOPMENT_FOLDER,
        sample=SAMPLE_FOLDER,
        sample_time=SAMPLE_TIME_VARIABLE,
        dictionary=data_dictionary("###").strip(),
    )
    source = (resources.files("surfcast.episode") / "prompt.jinja").read_text(encoding="utf-8")
    return engine.from_string(source.replace("\\\n", ""))


def _facts_of_world(recipe: Recipe, channels: frozenset[str]) -> _Facts:
    """The prompt always names the world's first beach, so the name gives nothing away."""
    spot = recipe.plan.beaches[0]
    is_wild = recipe.difficulty is not None
    return {
        "slug": spot,
        "spot_count": len(recipe.plan.spots),
        "level": recipe.level,
        "is_wild": is_wild,
        "synthetic": True,
        "quarter": None,
        "year": contract.SPLIT_YEARS[recipe.split],
        "first_withheld_year": contract.SPLIT_YEARS["train"],
        "mixed_runs": RUNS_PER_WILD_TASK if is_wild else RUNS_PER_MIXED_TASK,
        "reach": Reach(channels, channels, has_past_reports=True, sample_spot=spot),
        "is_watched": False,
    }


class PromptWriter:
    """It keeps what it reads of the archive, so make a new one when the data changes."""

    def __init__(
        self,
        options: RunOptions,
        shell_limits: ShellLimits,
        practice: int,
        submitting: Submitting = "required",
    ) -> None:
        self.survey = Survey()
        importable = (*contract.ALLOWED_LIBRARIES, *EPISODE_LIBRARIES, *options.libraries)
        self._facts_of_sandbox: _Facts = {
            "libraries": list(dict.fromkeys(importable)),
            "fitting_libraries": [name for name in FITTING_LIBRARIES if name not in importable],
            "limits": options.limits,
            "shell": shell_limits,
            "practice": practice,
            "submitting": submitting,
        }
        self._facts_by_rules: Cache[tuple[str, str], _Facts] = Cache(math.inf)

    @cachedmethod(
        lambda self: self._facts_by_rules,
        key=lambda self, connection, rules: (rules.version, rules.digest),
    )
    def _facts_of_rules(self, connection: Connection, rules: Rules) -> _Facts:
        def rows(view: str) -> list[dict[str, Any]]:
            return rows_of(connection, f"from {rules.view(view)}")

        def rows_with_notes(view: str, notes: str) -> list[dict[str, Any]]:
            joined = f"{rules.view(view)} natural left join {rules.view(notes)}"
            return rows_of(connection, f"from {joined} order by position")

        checks = rows_with_notes("expectations", "check_notes")
        [(baselines,)] = connection.execute(f"select {rules.view('baselines')}()").fetchall()
        return {
            "spots": {row["spot"]: row for row in rows("input_spots")},
            "ranges": rows("valid_ranges"),
            "checks": checks,
            "gates": [check["check_name"] for check in checks if check["is_gate"]],
            "channels": rows_with_notes("channel_weights", "channel_notes"),
            "baselines": baselines,
            "formulas": {row["baseline"]: row["note"] for row in rows("baseline_notes")},
            "rating": rows("rating_constants")[0],
            "weights": rows("reward_weights")[0],
            "reward": rows("reward_notes")[0],
            "own_reward_sql": own_reward_sql(connection, rules.version),
        }

    def _facts_of_task(self, connection: Connection, rules: Rules, task: Task) -> _Facts:
        years = archive.years(connection)
        reach = self.survey.reach(connection, rules.version, task)
        return {
            "slug": task.spot,
            "spot_count": len(self._facts_of_rules(connection, rules)["spots"]),
            "level": None,
            "is_wild": False,
            "synthetic": archive.archive_info(connection).data_kind == "synthetic",
            "quarter": task.quarter,
            "year": years.of(task.split),
            "first_withheld_year": years.train,
            "mixed_runs": RUNS_PER_MIXED_TASK,
            "reach": reach,
            "is_watched": "surf" in reach.own_channels and reach.has_past_reports,
        }

    def prompt(self, connection: Connection, rules: Rules, task: Task | Recipe) -> str:
        """The prompt of one of the archive's tasks, or of a world, which need not be built."""
        facts = self._facts_of_sandbox | self._facts_of_rules(connection, rules)
        if isinstance(task, Recipe):
            facts |= _facts_of_world(task, frozenset(row["channel"] for row in facts["channels"]))
        else:
            facts |= self._facts_of_task(connection, rules, task)
        # The channels that the task cannot score give their weight to the others.
        scored = [row for row in facts["channels"] if row["channel"] in facts["reach"].channels]
        total_weight = sum(row["weight"] for row in scored) or 1
        return _template().render(
            facts,
            spot=facts["spots"][facts["slug"]],
            sample_spot=facts["reach"].sample_spot or facts["slug"],
            channels=[row | {"weight": row["weight"] / total_weight} for row in scored],
        )
