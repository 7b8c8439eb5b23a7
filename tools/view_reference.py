"""Writes docs/views.md from the comments in a new archive: `python -m tools.view_reference`."""

import re
import tempfile
from collections import defaultdict
from pathlib import Path, PurePosixPath

from surfcast import archive
from surfcast.archive.library import packaged_definitions

PAGE = Path(__file__).parent.parent / "docs" / "views.md"

_OPENING = """# Views

Everything in an archive describes itself, down to each column. Begin with `from start_here`.

```sql
select comment from duckdb_views() where view_name = 'leaderboard';
select column_name, comment from duckdb_columns() where table_name = 'leaderboard';
```

The same text is in [`sql/tables.csv`](../sql/tables.csv), [`sql/columns.csv`](../sql/columns.csv)
and the opening comment of each file, linked below. [The archive](archive.md) lists the tables,
and [sql/README.md](../sql/README.md) reads the rules in order. `python -m tools.view_reference`
writes this page."""

# By folder under sql/.
_TITLES = {
    "analysis": "Grades and pairs",
    "analysis/standings": "Standings",
    "analysis/breakdowns": "Breakdowns",
    "analysis/uncertainty": "Uncertainty",
    "analysis/tables": "Tables of forecasts",
    "analysis/episodes": "Episodes",
    "analysis/lean": "Lean grades",
    "archive/any_time": "Any time, with no grade",
    "archive": "The archive itself",
}


def page(db: Path) -> str:
    with archive.reading(db) as connection:
        relations = connection.execute("""
            select view_name, '', comment from duckdb_views()
            where schema_name = 'main' and not internal
            union all
            select function_name, format('({})', array_to_string(parameters, ',')), comment
            from duckdb_functions()
            where schema_name = 'main' and function_type = 'table_macro' and not internal
            order by all
        """).fetchall()
    lines = defaultdict(list)
    for name, arguments, comment in relations:
        path = packaged_definitions()[f"main.{name}"].path
        grain = re.split(r"[.:](?: |$)", comment)[0]
        lines[str(PurePosixPath(path).parent)].append(
            f"- [`{name}{arguments}`](../sql/{path}): {grain}."
        )
    sections = (
        f"## {_TITLES[it]}\n\n" + "\n".join(lines[it]) for it in sorted(lines, key=[*_TITLES].index)
    )
    return "\n\n".join([_OPENING, *sections]) + "\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with archive.creating(Path(folder, "empty.duckdb")):
            pass
        PAGE.write_text(page(Path(folder, "empty.duckdb")), encoding="utf-8")
