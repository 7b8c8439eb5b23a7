"""Fills the manual's generated blocks from the code: `python -m tools.doc_tables`.

A block runs from `<!-- generated: NAME -->` to `<!-- end -->`.
"""

import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import get_args

import click

import surfcast
from surfcast.cli import cli, commands_by_heading
from surfcast.episode.events import ENDINGS, Event
from surfcast.episode.tools import offered
from surfcast.schemas import INPUT_SCHEMAS

DOCS = Path(__file__).parent.parent / "docs"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([str(cell).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def leaf_commands(command: click.Command, context: click.Context) -> Iterator[click.Context]:
    if not isinstance(command, click.Group):
        yield context
        return
    for name in command.list_commands(context):
        if child := command.get_command(context, name):
            yield from leaf_commands(child, click.Context(child, context, name))


def _options(context: click.Context) -> list[tuple[str, str]]:
    options = (each for each in context.command.params if isinstance(each, click.Option))
    return list(filter(None, (option.get_help_record(context) for option in options)))


def _option_list(options: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"- `{flags}`: {' '.join(text.split())}" for flags, text in options)


def _command_section(context: click.Context, shared: Collection[tuple[str, str]]) -> Iterator[str]:
    usage = [context.command_path, *context.command.collect_usage_pieces(context)[1:]]
    options = _options(context)
    yield f"#### `{' '.join(usage)}`"
    yield context.command.get_short_help_str(200)
    if own := [option for option in options if option not in shared]:
        yield _option_list(own)
    if names := [
        f"`{option[0].split()[0]}`"
        for option in options
        if option in shared and "--db" not in option[0]
    ]:
        yield f"Shared: {', '.join(names)}."


def _commands() -> Iterator[str]:
    leaves = list(leaf_commands(cli, click.Context(cli, info_name="surfcast")))
    counts = Counter(option for context in leaves for option in _options(context))
    # A flag that has two meanings is shared in the commoner one.
    commonest = {
        option[0].split()[0]: option for option, count in counts.most_common()[::-1] if count > 1
    }
    yield "### Shared options"
    yield _option_list(sorted(commonest.values()))
    for heading, commands in commands_by_heading().items():
        yield f"### {heading}"
        for command in commands:
            for context in (
                leaf for leaf in leaves if leaf.command_path.split()[1] == command.name
            ):
                yield from _command_section(context, commonest.values())


def _python_api() -> str:
    functions = (name for name in surfcast.__all__ if inspect.isfunction(getattr(surfcast, name)))
    return textwrap.fill(", ".join(f"`{name}`" for name in functions) + ".", 100)


def _tools() -> str:
    rows = []
    for tool in offered(practice=1):
        fields = tool.arguments.model_fields
        names = [f"`{name}`" if fields[name].is_required() else f"[`{name}`]" for name in fields]
        rows.append((f"`{tool.name}`", ", ".join(names), tool.description))
    return markdown_table(["tool", "arguments", "what the model is told"], rows)


def _events() -> str:
    rows = []
    for event in get_args(Event):
        name = event.model_fields["event"].default
        fields = ", ".join(f"`{field}`" for field in event.model_fields if field != "event")
        rows.append((f"`{name}`", event.__doc__, fields))
    reasons = [(f"`{reason}`", ending.in_words) for reason, ending in ENDINGS.items()]
    tables = [
        markdown_table(["`event`", "meaning", "other keys"], rows),
        markdown_table(["`reason` of an `end`", "meaning"], reasons),
    ]
    return "\n\n".join(tables)


def _blocks(db: Path) -> dict[str, Callable[[], str]]:
    def queried(sql: str) -> Callable[[], str]:
        def table() -> str:
            result = surfcast.query(sql, db=db)
            return markdown_table(result.columns, result.rows)

        return table

    return {
        "commands": lambda: "\n\n".join(_commands()),
        "python api": _python_api,
        "tools": _tools,
        "events": _events,
        "input files": lambda: markdown_table(
            ["file", "columns"],
            [
                (f"`{name}.parquet`", ", ".join(schema.names))
                for name, schema in INPUT_SCHEMAS.items()
            ],
        ),
        "formats": queried(
            "select '`' || source || '`' as format, description as file, fills, "
            'published as "counts as published" from source_ranks order by rank desc'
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
