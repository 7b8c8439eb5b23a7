import gc
import traceback
from types import SimpleNamespace

import pytest

from surfcast import GraderError, InputError, LeakageError, archive, query, tasks
from surfcast.episode import End, Outcome, SurfEnvironment
from surfcast.grading.grader import Grader
from surfcast.grading.staging import Stager
from surfcast.rollout import read_trajectory, rollout
from surfcast.rollout.models import Completion, Reply
from tests.episode.support import (
    TASK,
    calling,
    known_grades,
    needs_sandbox,
    secrets_of,
    small_archive,
    wait_for,
)
from tests.submissions import honest

pytestmark = [needs_sandbox, pytest.mark.usefixtures("unprepared")]
PREPARE = Grader.prepare

# It tries to carry its arguments out, on both streams.
TELLTALE = "import sys; print('TELLTALE', sys.argv); sys.exit(f'TELLTALE {sys.argv}')"


def write_program(episode, source=TELLTALE):
    assert not episode.call("write", {"file_path": "forecast.py", "content": source}).is_error


@pytest.fixture(scope="module")
def draw(db):
    return secrets_of(next(task for task in tasks(db, split="train") if task.name == TASK))


def test_submit_records_one_grade_and_repeats_nothing_that_a_run_said(environment, db, draw):
    with environment.start(TASK, label="telltale") as episode:
        write_program(episode)
        result = episode.call("submit")
        again = episode.call("submit")
    assert (result.outcome.reward, result.outcome.failed_runs) == (0, 40)
    assert len(result.outcome.checks) == 11 and episode.outcome is result.outcome
    assert (again.text, again.outcome) == ("The episode has ended.", None)
    assert [word for word in ["TELLTALE", *draw] if word in repr(result)] == []
    recorded = query("select grade_id, task from grades where program = 'telltale'", db=db)
    assert [tuple(row) for row in recorded.rows] == [(result.outcome.grade_id, TASK)]


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("touch other.py", "There is no /workspace/forecast.py."),
        ("ln -s /tmp/a.py forecast.py", "'/workspace/forecast.py' is a symbolic link"),
        ("touch forecast.py; mkfifo pipe", "'/workspace/pipe' is a special file"),
        ("for n in {1..13}; do truncate -s 8M $n; done; touch forecast.py", "is over 100 MB"),
    ],
    ids=["missing", "link", "pipe", "size"],
)
def test_a_refused_submission_scores_zero(episode, command, reason):
    episode.call("bash", {"command": command})
    result = episode.call("submit", "")
    assert reason in result.text
    assert (result.outcome.reward, result.outcome.grade_id, episode.finished) == (0, None, True)


@pytest.mark.parametrize(
    ("kind", "noted"), [(LeakageError, None), (InputError, None), (OSError, "turn_limit")]
)
def test_a_fault_of_the_grader_is_an_error_that_names_nothing(
    episode, db, kind, noted, monkeypatch, caplog
):
    cause = "makaha at 2024-01-09T03"

    def fail(*_):
        raise kind(cause)

    monkeypatch.setattr(Grader, "grade", fail)
    write_program(episode)
    with pytest.raises(GraderError, match="no reward") as raised:
        episode.call("submit")
    assert cause not in "".join(traceback.format_exception(raised.value))
    assert cause in caplog.text
    assert not episode.finished
    if noted:
        # The model did submit in time, so running out of turns afterwards is not its fault.
        episode.note(End(reason=noted))
    episode.close()
    ending = f"select reason, reward from episodes where episode_id = '{episode.episode_id}'"
    assert query(ending, db=db).rows == [("error", None)]


def test_an_unknown_task_is_the_callers_mistake(environment):
    with pytest.raises(InputError, match="Did you mean 'train_ehukai_q1'"):
        environment.start("train_ehuki_q1")
    with pytest.raises(InputError, match="cannot grade"):
        environment.start("test_ehukai_q1")


@pytest.mark.slow
def test_a_change_of_data_makes_a_new_export(built_once, draw):
    own = small_archive(built_once)

    def change(statement):
        with archive.writing(own) as connection:
            connection.execute(statement)
            archive.note_data_change(connection, "synthetic")

    def winds(episode):
        return episode.call("bash", {"command": "grep winds.parquet /data/*/README.md"}).text

    with SurfEnvironment(own, published=True) as environment:
        assert environment.has_guessable_seed and TASK in environment.tasks("train")
        earlier = environment.start(TASK)
        before = winds(earlier)
        change(f"delete from winds; update archive_info set demo_seed = '{2**127}'")
        with environment.start(TASK) as later:
            assert "| 0 |" in winds(later) and "| 0 |" not in before
        assert winds(earlier) == before and not environment.has_guessable_seed
        earlier.close()
        del earlier
        gc.collect()
        assert len(list(environment._folder.glob("*/development"))) == 1

        # The planner's own message names a spot and an issue time of the stored draw.
        change("delete from guidance where valid_at >= timestamptz '2024-01-01 00:00:00Z'")
        with pytest.raises(GraderError, match=f"could not start {TASK}") as raised:
            environment.start(TASK)
        assert [word for word in draw if word in str(raised.value)] == []
    assert not environment._folder.exists()


@pytest.mark.slow
def test_an_episode_is_prepared_before_it_submits(db, built_once, monkeypatch):
    known = known_grades(built_once)["flaky", TASK]
    monkeypatch.setattr(Grader, "prepare", PREPARE)
    with SurfEnvironment(db) as environment, environment.start(TASK) as episode:
        write_program(episode, known.source)
        wait_for(
            lambda: any(staged.answer_key for staged in environment._grader._stager._held.values())
        )
        with monkeypatch.context() as patched:
            patched.delattr(Stager, "_stage")
            outcome = episode.call("submit").outcome
    assert outcome.reward == known.reward > 0.35


@pytest.mark.slow
def test_a_submission_has_the_learners_that_its_shell_has_already_imported(episode, tmp_path):
    learner = (
        "assert 'sklearn.linear_model' in sys.modules\n"
        "import scipy.special\n"
        "from sklearn.linear_model import Ridge\n"
        "gain = Ridge().fit([[0], [1]], [1, 1]).predict([[2]])[0] * scipy.special.expit(0)"
    )
    program = honest(tmp_path, start=learner, face="float(gain) * hs * tp * exposure")
    write_program(episode, (program / "forecast.py").read_text())
    outcome = episode.call("submit").outcome
    assert (outcome.failed_runs, outcome.software) == (0, 1)


@pytest.mark.slow
def test_with_grade_unsubmitted_the_models_endings_are_graded_and_ranked_apart(
    db, built_once, tmp_path
):
    source, _, expected = known_grades(built_once)["flaky", TASK]
    writing = Reply.model_validate(calling("write", file_path="forecast.py", content=source))
    model = SimpleNamespace(name="late", endpoint=None, secret=None)
    model.complete = lambda *_: Completion(writing)
    with SurfEnvironment(db, grade_unsubmitted=True) as environment:
        with environment.start(TASK) as episode:
            assert "graded all the same" in episode.prompt and "is 0." not in episode.prompt[:3000]
            end = rollout(episode, model, tmp_path / "played.jsonl", max_turns=1)
        assert end.outcome.reward == expected > 0
        assert read_trajectory(tmp_path / "played.jsonl").end == end
        for reason, content in (
            ("unsubmitted", source),
            ("stalled", None),
            ("interrupted", source),
        ):
            episode = environment.start(TASK, model="late")
            if content:
                write_program(episode, content)
            episode.close(reason)
    columns = "reason, reward, grade_id is not null, limits"
    recorded = query(
        f"select {columns} from episodes where model = 'late' order by started_at", db=db
    )
    condition = '{"grade_unsubmitted": true}'
    assert recorded.rows == [
        ("turn_limit", expected, True, condition),
        ("unsubmitted", expected, True, condition),
        ("stalled", 0, False, condition),
        ("interrupted", None, False, condition),
    ]


def test_by_default_an_unsubmitted_program_earns_0_whatever_a_driver_claims(episode):
    write_program(episode)
    claim = End(reason="turn_limit", outcome=Outcome(reward=1))
    episode.note(claim)
    assert episode.settle(claim).reward == 0
    episode.close()
    assert (episode.end.earned.reward, episode.end.earned.grade_id) == (0, None)
