"""The wording that all task types share."""

from collections.abc import Sequence

from surfcast.cyclone.fixes import Fix, Point

SYSTEM_PROMPT = (
    "You are the duty forecaster at a tropical cyclone warning center. Work only from the data "
    "you are given, and reply with exactly one JSON object: no code fence, and no other text."
)


def position(point: Point, decimals: int = 1) -> str:
    return (
        f"{abs(point.lat):.{decimals}f}{'S' if point.lat < 0 else 'N'} "
        f"{abs(point.lon):.{decimals}f}{'W' if point.lon < 0 else 'E'}"
    )


def stamp(fix: Fix) -> str:
    return f"{fix.time:%Y-%m-%d %H%M} UTC"


def user_prompt(
    situation: str, data: Sequence[str], task: str, *, labels: Sequence[str], unit: str | None
) -> str:
    # The placeholders are not JSON, so an echo of the prompt holds no answer.
    answer = "<number>" if unit else "<label>"
    choices = ", ".join(f'"{label}"' for label in labels)
    unit_json = f'"{unit}"' if unit else "null"
    return "\n".join(
        [
            situation,
            "",
            "DATA",
            *data,
            "",
            "TASK",
            task,
            "",
            "OUTPUT",
            "Reply with exactly one JSON object, with exactly these keys:",
            f'{{"answer": {answer}, "unit": {unit_json}, "reasoning": <string>}}',
            "The answer is a JSON number, to at least three significant figures."
            if unit
            else f"The answer is exactly one of: {choices}.",
            "The reasoning quotes the data you used and shows each value you worked out on the "
            "way, with its unit and to at least one decimal place.",
        ]
    )
