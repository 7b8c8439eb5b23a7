"""Inspect's own runner, with the scripted agent behind its mock model."""

import sys
from importlib.util import find_spec

import pytest

from surfcast import tasks
from tests.episode.support import TASK, secrets_of

pytestmark = [
    pytest.mark.frameworks,
    pytest.mark.skipif(not find_spec("inspect_ai"), reason="needs inspect-ai"),
]

EVALUATE = """
import json, sys
import inspect_ai
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.tool import ToolCall
from surfcast.adapters.inspect_task import surf
from surfcast.errors import LeakageError
from surfcast.grading.grader import Grader
from tests.episode.support import TASK, calling, scripted

def answer(history, tools, *_):
    messages = [{"role": it.role, "content": it.text} for it in history]
    assert len(tools) == 10
    if "`ehukai`) on" in history[0].text:
        message = scripted({"messages": messages})
    elif "`makaha`) on" in history[0].text:
        message = calling("bash", command="exit 3") if len(history) == 1 else {"content": "Done."}
    else:
        first = calling("write", file_path="forecast.py", content="")
        message = first if len(history) == 1 else calling("submit")
    output = ModelOutput.from_content("mockllm", message.get("content") or "")
    output.message.tool_calls = [
        ToolCall(f"{len(history)}-{n}", it["name"], json.loads(it["arguments"]))
        for n, it in enumerate(call["function"] for call in message.get("tool_calls", ()))
    ]
    output.usage = ModelUsage()
    return output

def grade(self, submissions, backtest, real=Grader.grade):
    if backtest.task.spot == "sandy-beach":
        raise LeakageError(str(backtest.issue_times).upper())
    return real(self, submissions, backtest)

Grader.grade = grade
task = surf(tasks=[TASK, "train_makaha_q1", "train_sandy-beach_q1"], db=sys.argv[1])
model = get_model("mockllm/model", custom_outputs=answer)
[log] = inspect_ai.eval(task, model=model, display="none", fail_on_error=False)
with open("out", "w") as file:
    json.dump({it.id: it.model_dump(mode="json") for it in log.samples}, file)
"""


def test_mixed_tasks_and_rules_can_be_chosen(db):
    from surfcast.adapters.inspect_task import surf

    samples = surf(db=str(db), mixed=2).dataset
    assert [it.id for it in samples] == ["train_mixed_0", "train_mixed_1"]
    assert "forecast_credit" in samples[0].input
    assert "forecast_credit" in surf(db=str(db), tasks=TASK, rules="v3").dataset[0].input


def test_rewards_and_faults(run, db, scripted_reward):
    samples = run(sys.executable, "-c", EVALUATE, db)

    played = samples[TASK]
    assert played["scores"]["reward"]["value"] == scripted_reward
    [drawn] = (it for it in tasks(db, split="train") if it.name == TASK)
    seen = str([played["input"], played["messages"][-1], played["scores"], played["store"]])
    assert not any(word in seen for word in secrets_of(drawn))

    idle = samples["train_makaha_q1"]
    assert idle["scores"]["reward"]["value"] == 0
    assert idle["messages"][2]["error"]["message"] == "(exit 3)"
    assert [it["role"] for it in idle["messages"]].count("assistant") == 4

    broken = samples["train_sandy-beach_q1"]
    assert not broken["scores"] and "no reward" in broken["error"]["message"]
    assert "DATETIME" not in str(broken)
