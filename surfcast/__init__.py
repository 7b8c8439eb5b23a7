"""SurfCast grades programs that forecast surf at 66 Hawaiian breaks.

>>> import surfcast
>>> surfcast.grade("reference", task="test_ehukai_q1").reward  # doctest: +SKIP
"""

import importlib
from typing import TYPE_CHECKING

from surfcast.contract import RELEASE, Limits
from surfcast.errors import (
    ArchiveBusyError,
    GraderError,
    InputError,
    LeakageError,
    ProgramError,
    SurfCastError,
)

if TYPE_CHECKING:
    from surfcast.api.archives import Rows, init, query, spots
    from surfcast.api.authoring import forecast, new, write_inputs
    from surfcast.api.demo import demo
    from surfcast.api.grading import RunOptions, check, grade, grade_many
    from surfcast.api.hindsight import hindsight
    from surfcast.api.ingest import IngestReport, ingest
    from surfcast.api.tasks import tasks
    from surfcast.grading.results import Channel, Check, Conformance, Grade
    from surfcast.grading.tasks import Task

__version__ = RELEASE

__all__ = [
    "ArchiveBusyError",
    "Channel",
    "Check",
    "Conformance",
    "Grade",
    "GraderError",
    "IngestReport",
    "InputError",
    "LeakageError",
    "Limits",
    "ProgramError",
    "Rows",
    "RunOptions",
    "SurfCastError",
    "Task",
    "check",
    "demo",
    "forecast",
    "grade",
    "grade_many",
    "hindsight",
    "ingest",
    "init",
    "new",
    "query",
    "spots",
    "tasks",
    "write_inputs",
]

# Each is imported on first use, so that the command line starts without DuckDB or Arrow.
_NAMES_BY_MODULE = {
    "api.archives": ("Rows", "init", "query", "spots"),
    "api.authoring": ("forecast", "new", "write_inputs"),
    "api.demo": ("demo",),
    "api.grading": ("RunOptions", "check", "grade", "grade_many"),
    "api.hindsight": ("hindsight",),
    "api.ingest": ("IngestReport", "ingest"),
    "api.tasks": ("tasks",),
    "grading.results": ("Channel", "Check", "Conformance", "Grade"),
    "grading.tasks": ("Task",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        if name == "inputs":
            return importlib.import_module(f"{__name__}.inputs")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
