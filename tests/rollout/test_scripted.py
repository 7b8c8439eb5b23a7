import json

import pytest

from surfcast import grade, tasks
from surfcast.rollout import read_trajectory
from tests.episode.support import TASK, needs_sandbox, secrets_of, small_archive
from tests.support import surfcast


@needs_sandbox
@pytest.mark.slow
def test_the_scripted_agent_earns_what_surfcast_grade_gives_its_program(built_once, tmp_path):
    db = small_archive(built_once)
    options = ["--model", "scripted", "--db", db, "--keep", "kept", "--json"]
    done = surfcast("rollout", TASK, *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    printed = json.loads(done.stdout)
    assert printed["software"] == 1 and printed["channels"]["hs"] > 0
    assert printed["reward"] == grade(tmp_path / "kept", task=TASK, db=db).reward

    trajectory = read_trajectory(tmp_path / printed["trajectory"])
    results = [result for step in trajectory.steps for result in step.results]
    assert len(results) == 10 and not any(result.is_error for result in results)
    [task] = (it for it in tasks(db, split="train") if it.name == TASK)
    assert not any(word in trajectory.start.prompt + results[-1].text for word in secrets_of(task))
