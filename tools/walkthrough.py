"""Fills in the rows of sql/README.md from the example archive: `python -m tools.walkthrough`."""

import re
from pathlib import Path

from surfcast import archive
from tools.doc_tables import markdown_table
from tools.example import EXAMPLE

PAGE = Path(__file__).parent.parent / "sql" / "README.md"


def _cell(value: object) -> object:
    return f"{round(value, 3):g}" if isinstance(value, float) else value


def regenerated(db: Path) -> str:
    """The page with every query run, in order, and its rows put in the block after it."""
    with archive.reading(db) as connection:

        def run(match: re.Match[str]) -> str:
            cursor = connection.execute(match["query"])
            if not match["rows"]:
                return match[0]
            rows = [list(map(_cell, row)) for row in cursor.fetchall()]
            table = markdown_table([column[0] for column in cursor.description], rows)
            return f"```sql\n{match['query']}```\n\n<!-- rows -->\n\n{table}\n\n<!-- end -->"

        pattern = r"```sql\n(?P<query>.*?)```(?P<rows>\n\n<!-- rows -->.*?<!-- end -->)?"
        return re.sub(pattern, run, PAGE.read_text(encoding="utf-8"), flags=re.DOTALL)


if __name__ == "__main__":
    PAGE.write_text(regenerated(EXAMPLE), encoding="utf-8")
