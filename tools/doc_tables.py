"""Fills the manual's generated blocks from the code: `python -m tools.doc_tables`.

A block runs from `<!-- generated: NAME -->` to `<!-- end -->`.
"""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import click

import surfcast
from surfcast.cli import cli
from surfcast.schemas import INPUT_SCHEMAS

DOCS = Path(__file__).parent.parent / "docs"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([str(cell).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _command_sections(command: click.Command, context: click.Context) -> Iterator[str]:
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            if child := command.get_command(context, name):
                yield from _command_sections(child, click.Context(child, context, name))
        return
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
    options = (each for each in command.params if isinstance(each, click.Option))
    records = filter(None, (option.get_help_record(context) for option in options))
    rows = [(f"`{flags}`", text) for flags, text in records if not flags.startswith("--db")]
    yield f"### `{usage}`"
    yield inspect.cleandoc(command.help or "").replace("\b\n", "")
    if rows:
        yield markdown_table(["option", "meaning"], rows)


def _python_api() -> str:
    members = {name: getattr(surfcast, name) for name in surfcast.__all__}
    rows = [
        (f"`{name}`", (inspect.getdoc(member) or "").split("\n\n")[0].replace("\n", " "))
        for name, member in members.items()
        if inspect.isfunction(member)
    ]
    return markdown_table(["function", "what it does"], rows)


def _blocks(db: Path) -> dict[str, Callable[[], str]]:
    def queried(sql: str) -> Callable[[], str]:
        def table() -> str:
            result = surfcast.query(sql, db=db)
            return markdown_table(result.columns, result.rows)

        return table

    root = click.Context(cli, info_name="surfcast")
    return {
        "commands": lambda: "\n\n".join(_command_sections(cli, root)),
        "python api": _python_api,
        "input files": lambda: markdown_table(
            ["file", "columns"],
            [(f"`{name}.parquet`", ", ".join(it.names)) for name, it in INPUT_SCHEMAS.items()],
        ),
        "valid ranges": queried("from rules_v1.valid_ranges order by field"),
        "checks": queried(
            "select '`' || check_name || '`' as check, expected as expects, "
            "if(is_gate, 'yes', '') as gate from rules_v1.expectations order by position"
        ),
        "channel weights": queried(
            "select channel, unit, weight from rules_v1.channel_weights order by position"
        ),
        "rating": queried("""
            select format(
                '`{} × clamp((face_ft - {}) / {}) + {} × clamp((tp_s - {}) / {}) '
                || '+ {} × clamp(1 - (onshore + {} × speed_ms) / {})`',
                size_weight, size_from_ft, size_span_ft, period_weight, period_from_s,
                period_span_s, wind_weight, any_wind_share, wind_span_ms
            ) as score, array_to_string(thresholds, ', ') as thresholds,
            flat_under_ft || ' ft' as "flat under"
            from rules_v1.rating_constants
        """),
    }


def regenerated(page: Path, db: Path) -> str:
    """The page with each generated block up to date. `db` is any archive."""
    blocks = _blocks(db)
    return re.sub(
        r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)",
        lambda match: f"{match[1]}\n{blocks[match[2]]()}\n\n{match[3]}",
        page.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        empty = surfcast.init(Path(folder, "empty.duckdb"))
        for each in DOCS.glob("*.md"):
            each.write_text(regenerated(each, empty), encoding="utf-8")
