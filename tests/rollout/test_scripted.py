import json

import pytest

from surfcast import query, tasks
from surfcast.rollout import read_trajectory
from surfcast.sandbox import snapshot
from tests.episode.support import (
    TASK,
    needs_sandbox,
    run_command,
    scripted_reward,
    secrets_of,
    small_archive,
)


@needs_sandbox
@pytest.mark.slow
def test_the_scripted_agent_earns_what_surfcast_grade_gives_its_program(
    built_once, tmp_path, monkeypatch, capsys, unprepared
):
    monkeypatch.chdir(tmp_path)
    db = small_archive(built_once)
    options = ["--model", "scripted", "--db", db, "--keep", "kept", "--json"]
    run_command("rollout", TASK, *options)
    printed = json.loads(capsys.readouterr().out)
    assert printed["software"] == 1 and printed["channels"]["hs"] > 0
    assert printed["reward"] == scripted_reward(built_once, db, "model = 'scripted'", tmp_path)
    with snapshot(tmp_path / "kept") as kept:
        assert query("select submission_sha256 from episodes", db=db).rows == [(kept.sha256,)]

    trajectory = read_trajectory(tmp_path / printed["trajectory"])
    results = [result for step in trajectory.steps for result in step.results]
    assert len(results) == 10 and not any(result.is_error for result in results)
    [task] = (task for task in tasks(db, split="train") if task.name == TASK)
    assert not any(word in trajectory.start.prompt + results[-1].text for word in secrets_of(task))
