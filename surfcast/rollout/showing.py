"""A trajectory for people to read, in a terminal or as one HTML file."""

import json
from collections.abc import Iterator
from importlib import resources

import click
import jinja2

from surfcast.episode.events import ToolCall
from surfcast.rollout.trajectory import Trajectory, TrajectoryStep
from surfcast.text import printable

_SHORT_LINES = 12
_SHORT_CHARS = 200
_HEADLINE_CHARS = 100


def arguments_of(call: ToolCall) -> dict[str, str]:
    """Each argument as plain text, by name. What is not a JSON object is given as it stands."""
    try:
        given = dict(json.loads(call.arguments.strip() or "{}").items())
        return {
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in given.items()
        }
    except (ValueError, AttributeError, RecursionError):
        return {"arguments": call.arguments}


def headline(call: ToolCall) -> str:
    """The argument that says most about a call, on one line."""
    given = arguments_of(call)
    telling = (given[name] for name in ("command", "file_path", "pattern", "path") if name in given)
    line = " ".join(next(telling, "").split())
    return line if len(line) <= _HEADLINE_CHARS else line[: _HEADLINE_CHARS - 1] + "…"


def notices(trajectory: Trajectory) -> Iterator[str]:
    """How it ended, and what is missing from the file."""
    if end := trajectory.end:
        yield end.in_words()
    else:
        yield "The file stops before the episode's end: it was cut off, or is still being written."
    if lines := trajectory.unreadable_lines:
        more = f" and {len(lines) - 1} more" if len(lines) > 1 else ""
        yield f"Line {lines[0]}{more} could not be read."


def totals(trajectory: Trajectory) -> str:
    turns = [step.turn for step in trajectory.steps]
    results = [result for step in trajectory.steps for result in step.results]
    read = sum(turn.tokens("prompt_tokens") or 0 for turn in turns)
    written = sum(turn.written.in_all or 0 for turn in turns)
    reasoning = sum(turn.written.reasoning or 0 for turn in turns)
    parts = [
        f"{len(turns)} of {trajectory.start.max_turns} turns",
        f"tool calls: {sum(len(turn.calls) for turn in turns)}",
        f"{sum(turn.seconds for turn in turns):.1f} s in the model",
        f"{sum(result.seconds for result in results):.1f} s in tools",
    ]
    if read or written:
        parts.append(f"{read:,} tokens in, {written:,} out")
    if reasoning:
        parts.append(f"{reasoning:,} of those were reasoning")
    if cut_off := sum(turn.is_cut_off for turn in turns):
        parts.append(f"replies cut off at the token limit: {cut_off}")
    return " · ".join(parts)


def render_html(trajectory: Trajectory) -> str:
    """A page with no script and nothing to fetch. All model and tool text is escaped."""
    engine = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    source = (resources.files("surfcast.rollout") / "trajectory.html").read_text(encoding="utf-8")
    page = engine.from_string(source).render(
        start=trajectory.start,
        steps=trajectory.steps,
        outcome=trajectory.end.outcome if trajectory.end else None,
        notices=list(notices(trajectory)),
        totals=totals(trajectory),
        arguments_of=arguments_of,
        headline=headline,
    )
    # JSON can spell half a character, which UTF-8 cannot.
    return page.encode(errors="backslashreplace").decode()


def _echo(text: str, indent: int = 0, whole: bool = True, color: str | None = None) -> None:
    if not text:
        return
    lines = text.expandtabs().removesuffix("\n").split("\n")
    shown = lines if whole else lines[:_SHORT_LINES]
    for line in shown:
        if not whole and len(line) > _SHORT_CHARS:
            line = line[:_SHORT_CHARS] + "…"
        click.secho(" " * indent + printable(line), fg=color)
    if len(shown) < len(lines):
        click.secho(f"{' ' * indent}[{len(lines) - len(shown)} more lines]", dim=True)


def _print_step(step: TrajectoryStep, full: bool) -> None:
    click.secho(f"\nTurn {step.turn.number}", bold=True)
    if full:
        _echo(step.turn.reasoning, indent=2, color="magenta")
    _echo(step.turn.text, indent=2)
    for call, result in step.exchanges():
        main_argument = headline(call)
        click.secho(printable(f"  > {call.name} {main_argument}".rstrip()), fg="cyan")
        for name, value in arguments_of(call).items():
            if value != main_argument:
                _echo(f"{name}: {value}", indent=4, whole=full, color="blue")
        color = "red" if result and result.is_error else None
        _echo(result.text if result else "[no result]", indent=6, whole=full, color=color)
    if step.reminder:
        _echo(f"> reminder: {step.reminder}", indent=2, color="cyan")


def print_trajectory(trajectory: Trajectory, full: bool) -> None:
    """Print it turn by turn. Only with `full` are the prompt, reasoning and long texts shown."""
    start = trajectory.start
    click.secho(printable(f"{start.task} · {start.model} · {start.started_at}"), bold=True)
    if full:
        _echo(start.prompt, indent=2)
    for step in trajectory.steps:
        _print_step(step, full)
    click.echo()
    _echo("\n".join([totals(trajectory), *notices(trajectory)]))
    if trajectory.end and trajectory.end.outcome:
        _echo(trajectory.end.outcome.summary())
