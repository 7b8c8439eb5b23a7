"""verifiers' own runner, with the scripted agent on loopback."""

import json
import sys
from pathlib import Path

import pytest

from surfcast import tasks
from tests.cyclone.test_verifiers import VERSION
from tests.episode.support import TASK, calling, endpoint, scripted, secrets_of

pytestmark = [
    pytest.mark.frameworks,
    pytest.mark.skipif(VERSION < (0, 4), reason="needs verifiers 0.4"),
]


def answer(request):
    if "`ehukai`) on" in request["messages"][0]["content"]:
        return scripted(request)
    message = calling("ls")
    message["tool_calls"][0]["id"] = str(len(request["messages"]))
    return message


def test_mixed_tasks_and_rules_can_be_chosen(db):
    from surfcast.adapters.taskset import SurfConfig, SurfTaskset

    [task] = SurfTaskset(SurfConfig(id="surfcast", db=db, mixed=1, rules="v2")).load()
    assert (task.key, task.data.rules) == ("train_mixed_0", "v2")
    assert "`recent`" in task.data.prompt and "`corrected`" not in task.data.prompt


def test_rewards(run, db, scripted_reward, tmp_path):
    with endpoint(answer) as model:
        options = (
            f"surfcast --no-push --no-rich --model scripted --client.base-url {model.url} "
            "--client.api-key-var SCRIPTED_API_KEY --env.agent.runtime.type subprocess "
            "--env.agent.max-turns 6"
        )
        chosen = ["--env.taskset.db", db, "--env.taskset.tasks", TASK, "train_makaha_q1"]
        run(Path(sys.executable).with_name("vf-eval"), *options.split(), *chosen)
    assert all(len(request["tools"]) == 10 for request in model.requests)
    assert len(model.requests) == 5 + 6

    [path] = tmp_path.glob("outputs/*/traces.jsonl")
    lines = path.read_text().splitlines()
    traces = {it["task"]["key"]: it for line in lines for it in json.loads(line)["traces"]}
    rewards = {name: trace["rewards"]["reward"]["score"] for name, trace in traces.items()}
    assert rewards == {TASK: scripted_reward, "train_makaha_q1": 0}
    assert traces[TASK]["metrics"]["software"] == 1
    [drawn] = (it for it in tasks(db, split="train") if it.name == TASK)
    seen = str([traces[TASK]["task"], traces[TASK]["info"]])
    assert not any(word in seen for word in secrets_of(drawn))
