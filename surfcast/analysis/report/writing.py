"""Writing a report about grades or models to a file."""

from collections.abc import Sequence
from pathlib import Path

from surfcast.analysis.lookup import find_grade
from surfcast.analysis.models import reading_episodes, require_episode_names
from surfcast.analysis.queries import reading_grades
from surfcast.archive.lean import require_pairs
from surfcast.errors import InputError
from surfcast.grading.results import read_result
from surfcast.locate import PathLike
from surfcast.pages.files import page_path, save_page

# A report has a colour for each grade or model, and colour-blind readers can tell this many apart.
MAX_NAMES = 8


def _names(given: str | Sequence[str], noun: str) -> list[str]:
    names = [given] if isinstance(given, str) else list(dict.fromkeys(given))
    if not 1 <= len(names) <= MAX_NAMES:
        raise InputError(
            f"A report takes 1 to {MAX_NAMES} {noun}, not {len(names)}. Name that many, or rank "
            "any number with `surfcast leaderboard`."
        )
    return names


def write_model_report(
    models: str | Sequence[str], output: PathLike, *, db: PathLike | None = None
) -> Path:
    """Write a page about up to eight models or evaluations, as `write_report` does for grades."""
    # Jinja and numpy are slow to import, and only a report needs them.
    from surfcast.analysis.report.pages import render_models

    names = _names(models, "models")
    destination = page_path(output)
    with reading_episodes(db) as connection:
        require_episode_names(connection, names)
        page = render_models(connection, names)
    save_page(destination, page)
    return destination


def write_report(
    grades: str | Sequence[str], output: PathLike, *, db: PathLike | None = None, seed: int = 0
) -> Path:
    """Write one self-contained HTML page about up to eight recorded grades, and return its path.

    Each grade is an id or either end of one, a program's name for its newest grade, or "latest".
    `output` appears whole or not at all, and replaces nothing but an HTML file. The same grades
    and `seed` give the same file.

    Grades with the same runs, rules, guidance and truth share their figures, and any other gets a
    section of its own. The charts need JavaScript, and the tables do not. A long grade has only
    some of its runs drawn as series, and the page says how many. Its other figures count them all.
    """
    from surfcast.analysis.report.pages import render_grades

    names = _names(grades, "grades")
    destination = page_path(output)
    with reading_grades(db) as connection:
        # Two names may mean the same grade.
        grade_ids = dict.fromkeys(find_grade(connection, name) for name in names)
        for grade_id in grade_ids:
            require_pairs(connection, grade_id)
        results = [read_result(connection, grade_id) for grade_id in grade_ids]
        page = render_grades(connection, results, seed)
    save_page(destination, page)
    return destination
