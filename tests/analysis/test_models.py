"""Models' standings, on episodes whose figures are worked by hand or by scipy."""

import json
import math
import re
import shutil

import pytest
from click.testing import CliRunner
from scipy import stats

import surfcast as api
from surfcast.cli import cli
from tests.analysis.episodes import add_episodes
from tests.support import ROOT

STEADY = {"t0": [0.6, 0.6], "t1": [0.5, 0.7], "t2": [0.2, 0.2], "t3": [0.8, 0.8]}
# None is a fault of the infrastructure.
FLAKY = {"t0": [0.4, 0.4, None], "t1": [0.2, 0.0], "t2": [0.1], "t3": [0.1, 0.1, 0.1]}


def run(db, *arguments):
    done = CliRunner().invoke(cli, [*arguments, "--db", str(db)], catch_exceptions=False)
    return done.output


def standings(db, **options):
    return api.model_leaderboard(db, **options).to_dicts()


@pytest.fixture
def db(empty_db, built_once):
    def build(path):
        add_episodes(empty_db, "steady", STEADY)
        add_episodes(empty_db, "flaky", FLAKY)
        shutil.copy(empty_db, path)

    return shutil.copy(built_once("models.duckdb", build), empty_db)


def test_each_task_counts_once_and_faults_are_counted_apart(db):
    steady, flaky = standings(db)
    names = ("rank", "model", "episodes", "left_out", "tasks", "mean_reward", "submitted_share")
    assert [steady[name] for name in names] == [1, "steady", 8, 0, 4, 0.55, 1]
    assert [flaky[name] for name in names] == [2, "flaky", 8, 1, 4, 0.175, 7 / 8]
    assert flaky["reasons"] == {"error": 1, "stalled": 1, "submitted": 7}
    interval = stats.ttest_1samp([0.6, 0.6, 0.2, 0.8], 0).confidence_interval()
    assert steady["high"] == pytest.approx(interval.high, abs=1e-4)
    # All 8 episodes earned something, which by Wilson's interval 32.44% of its episodes might not.
    margin_below = math.hypot(0.55 - interval.low, 0.55 * 0.3244)
    assert steady["low"] == pytest.approx(0.55 - margin_below, abs=1e-4)
    assert flaky["low"] == 0
    # Of its three groups of several, one has a standard deviation of 0.1414.
    assert flaky["group_spread"] == pytest.approx(0.02**0.5 / 3)
    assert flaky["flat_group_share"] == pytest.approx(2 / 3)
    assert "flaky: episodes left out" in run(db, "leaderboard")


def test_students_t(db):
    freedoms = [1, 2, 3, 4, 5, 9, 30, 1000]
    rows = api.query(f"select student_t_95(unnest({[0, *freedoms]}))", db=db).rows
    assert [t for (t,) in rows] == pytest.approx([None, *stats.t.ppf(0.975, freedoms)], abs=1e-3)


def test_tasks_that_agree_by_luck_do_not_narrow_the_interval(db):
    add_episodes(db, "lucky", dict.fromkeys(STEADY, (0.4, 0.6)))
    add_episodes(db, "lone", {"t0": [0.4, 0.5, 0.6]})
    add_episodes(db, "once", {"t0": [0.4]})
    rows = {row["model"]: row for row in standings(db)}
    # Each task's mean has a standard error of 0.1, so that of four has 0.05, with 4 degrees.
    assert rows["lucky"]["high"] == pytest.approx(0.5 + 2.7764 * 0.05, abs=1e-4)
    lone = stats.ttest_1samp([0.4, 0.5, 0.6], 0).confidence_interval()
    assert rows["lone"]["high"] == pytest.approx(lone.high, abs=1e-4)
    assert (rows["once"]["low"], rows["once"]["high"]) == (None, None)


def test_the_difference_is_paired_by_task(db):
    add_episodes(db, "steady", {"t9": [1.0]})
    [row] = api.compare_models("steady", "flaky", db=db).to_dicts()
    paired = stats.ttest_rel([0.6, 0.6, 0.2, 0.8], [0.4, 0.1, 0.1, 0.1])
    assert (row["low"], row["high"]) == pytest.approx(paired.confidence_interval(), abs=1e-4)
    names = ("tasks", "difference", "a_ahead", "b_left_out", "is_distinguishable")
    assert [row[name] for name in names] == [4, 0.375, 4, 1, False]
    assert json.loads(run(db, "compare", "steady-run", "flaky", "--json"))["difference"] == 0.375
    assert "not distinguishable" in run(db, "compare", "steady", "flaky")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"rules": "v3"}, "differ in rules"),
        ({"rules_digest": "other"}, "differ in the rules' SQL"),
        ({"data_digest": "other"}, "differ in data"),
        ({"guidance_kind": "hindsight"}, "differ in guidance"),
        ({"limits": '{"run": {"run_seconds": 5}}'}, "differ in limits"),
        ({"draw_digest": "redrawn"}, "the same draw"),
        ({"split": "test"}, "differ in tasks"),
    ],
)
def test_unlike_episodes_are_never_ranked_or_paired(db, change, words):
    add_episodes(db, "other", STEADY, **change)
    boards = {row["model"]: (row["board"], row["rank"]) for row in standings(db)}
    assert boards["other"][0] != boards["steady"][0] == boards["flaky"][0]
    assert boards["other"][1] == 1 and "These leaderboards differ" in run(db, "leaderboard")
    with pytest.raises(api.InputError, match=words):
        api.compare_models("steady", "other", db=db)


def test_practice_and_turn_limits_are_said(db):
    add_episodes(db, "steady", FLAKY, practice=3, run="practised")
    add_episodes(db, "hasty", STEADY, max_turns=9)
    assert sorted(row["practice"] for row in standings(db) if row["model"] == "steady") == [0, 3]
    assert "The limits were: 9, 120." in " ".join(run(db, "leaderboard").split())
    assert "practice 0 against 3" in run(db, "compare", "steady-run", "practised")


def test_a_model_with_nothing_but_faults_is_shown_and_not_ranked(db):
    add_episodes(db, "down", dict.fromkeys(STEADY, (None,)))
    down = standings(db)[-1]
    assert (down["model"], down["rank"], down["mean_reward"]) == ("down", None, None)
    assert (down["left_out"], down["tasks_left_out"]) == (4, 4)
    with pytest.raises(api.InputError, match="down has no episode with a reward"):
        api.compare_models("steady", "down", db=db)
    with pytest.raises(api.InputError, match="Did you mean 'steady'"):
        api.compare_models("stedy", "down", db=db)


def test_an_episodes_grade_counts_for_its_model_and_not_as_a_program(own_example):
    grades = {name: api.recorded_grade(name, db=own_example) for name in ("reference", "constant")}
    for grade in grades.values():
        add_episodes(
            own_example, "m", {"t0": [grade.reward]}, grade_id=grade.grade_id, task=grade.task
        )
    add_episodes(own_example, "m", {"t0": [0.0]}, task=grade.task)
    [row] = standings(own_example)
    assert (row["graded"], row["gates_closed"]) == (2, 0)
    assert (row["check_pass_rates"]["schema"], row["check_pass_rates"]["flat"]) == (1, 0.5)
    assert row["software"] == pytest.approx((1 + 7 / 11 + 0) / 3)
    for task in (None, grades["reference"].task):
        ranked = {row["program"] for row in api.leaderboard(own_example, task=task).to_dicts()}
        assert ranked & {"m", "tuned", *grades} == {"m", "tuned"}


def test_the_manuals_queries_have_answers(db):
    add_episodes(db, "large", STEADY, submission_sha256="a")
    add_episodes(db, "small", FLAKY)
    rows = """
        insert into submission_parts values ('a', 'forecast.py', 0, 'pass');
        insert into episode_calls select episode_id, 1, 1, 'ls', false, 1, '{}', '' from episodes
    """
    api.query(rows, db=db, write=True)
    queries = (ROOT / "docs/episodes.sql").read_text().split("\n\n")[1:]
    answers = [api.query(query, db=db).rows for query in queries]
    assert len(answers) == 5 and all(answers) and answers[-1][0][1:] == (0.8, "pass")


def test_names_stay_text_in_the_terminal_and_on_the_page(db, tmp_path):
    hostile = "<img src=x>'{{ 7*7 }}\x1b[2J"
    add_episodes(db, hostile, FLAKY)
    printed = run(db, "leaderboard") + run(db, "compare", hostile, "steady")
    run(db, "report", hostile, "steady", "-o", str(tmp_path / "page.html"))
    page = (tmp_path / "page.html").read_text()
    assert "\x1b" not in printed + page and "<img" not in page and "&lt;img src=x&gt;" in page
    assert "A minus B is -0.375" in page and page.count("<circle") == 2 + 8 + 8


def test_a_negative_reward_is_drawn_below_zero(empty_db, tmp_path):
    add_episodes(empty_db, "rash", {"t0": [-0.5, 0.5], "t1": [-7]})
    page = api.write_model_report(["rash"], tmp_path / "page.html", db=empty_db).read_text()
    # The axis runs from -4 to 1, to hold the mean of -3.5. The episode of -7 lies beyond it.
    assert sorted(re.findall(r'<circle cx="([\d.]+)%"', page)) == ["0.0", "10.0", "70.0", "90.0"]
