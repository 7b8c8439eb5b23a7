"""An agent with no model. It uses only the prompt and the tools, as a model would.

The other files in this folder are what it writes into the sandbox: run there, never imported.
"""

import json
import re
from collections.abc import Sequence
from importlib import resources
from typing import Any

from surfcast.cyclone.prompts import SYSTEM_PROMPT as DESK_PROMPT
from surfcast.episode.chat import Call, Function, Reply
from surfcast.rollout.models import Completion, Json

_Calls = list[tuple[str, dict[str, Any]]]

_PLAN = ("Look at the data", "Fit gains by swell direction", "Write and try forecast.py", "Submit")


def _write(path: str, content: str) -> tuple[str, dict[str, Any]]:
    return "write", {"file_path": path, "content": content}


def _source(name: str) -> str:
    return (resources.files(__name__) / name).read_text(encoding="utf-8")


def _script(prompt: str) -> list[tuple[str, _Calls]]:
    """What to say and call at each turn."""
    [call] = re.findall(r"^ +(python forecast\.py .*)$", prompt, re.MULTILINE)
    [rating] = re.findall(r"```python\n(.*?)```", prompt, re.DOTALL)
    return [
        (
            "I will see what data there is before I choose a method.",
            [
                ("todo_write", {"todos": [{"content": step} for step in _PLAN]}),
                ("ls", {"path": "/data/sample"}),
                ("read", {"file_path": "/data/development/README.md", "limit": 16}),
            ],
        ),
        (
            "Guidance is for the open ocean, so each buoy and beach should see a share of it that "
            "depends on the swell's direction. I will fit that share with a ridge regression.",
            [_write("/tmp/fit.py", _source("fit.py")), ("bash", {"command": "python /tmp/fit.py"})],
        ),
        (
            "Now the program, with the rating copied from the prompt.",
            [_write("rating.py", rating), _write("forecast.py", _source("forecast.py"))],
        ),
        (
            "It should forecast from the sample folder, and refuse a spot that does not exist.",
            [
                ("bash", {"command": f"{call} > /tmp/out.json && head -c 400 /tmp/out.json"}),
                ("bash", {"command": f"{call} --spot atlantis; echo exit code $?"}),
            ],
        ),
        ("That is all I know how to do.", [("submit", {})]),
    ]


def _guess(prompt: str) -> str:
    """A well-formed reply to a sample of the cyclone desk, with no work in it."""
    labels = re.findall(r'exactly one of: "(.+?)"', prompt)
    [unit] = re.findall(r'"unit": (.+?), "reasoning"', prompt)
    reply = {"answer": labels[0] if labels else 24, "unit": json.loads(unit)}
    return json.dumps(reply | {"reasoning": "This is the usual outcome for a storm of this kind."})


class ScriptedAgent:
    """Explores, fits, writes a program, tries it and submits. At the cyclone desk it only guesses.

    It keeps no state of its own.
    """

    name = "scripted"
    endpoint: str | None = None
    secret: str | None = None

    def complete(self, messages: Sequence[Json], tools: Sequence[Json] = ()) -> Completion:
        prompt = next(it["content"] for it in messages if it["role"] == "user")
        if messages[0]["content"] == DESK_PROMPT:
            return Completion(Reply(content=_guess(prompt)))
        script = _script(prompt)
        turn = sum(message["role"] == "assistant" for message in messages)
        text, planned = script[min(turn, len(script) - 1)]
        calls = [
            Call(id=f"call_{turn}_{n}", function=Function(name=name, arguments=json.dumps(given)))
            for n, (name, given) in enumerate(planned)
        ]
        return Completion(Reply(content=text, tool_calls=calls))
