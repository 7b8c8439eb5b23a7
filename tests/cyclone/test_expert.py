"""The expert tasks about invented storms: what is asked, and how it is paid."""

import hashlib
import json
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import surfcast
from surfcast.cyclone.api import CycloneEnvironment, grade_cyclone
from surfcast.cyclone.database import DeskDatabase
from surfcast.cyclone.dice import Dice
from surfcast.cyclone.expert.invented import InventedSituations
from surfcast.cyclone.expert.questions import TASKS, best_answers
from surfcast.cyclone.expert.situation import Briefing, Futures, offsets_from
from surfcast.cyclone.expert.storm_model import fitted_model
from surfcast.episode.desk import DeskEnvironment
from surfcast.episode.events import End
from surfcast.errors import InputError
from tests.cyclone.expert_replies import SHORTCUTS, forecasters, from_prompt, mean_reward
from tests.cyclone.expert_solver import as_reply, ranges_in
from tests.cyclone.support import find, rewards_of, true_value
from tests.cyclone.test_rewards import JUNK


def test_the_samples_stay_the_same(expert_desk):
    """An archive keeps one scenario for each id, so new samples need new ids."""
    digest = hashlib.sha256(json.dumps(expert_desk.dataset).encode()).hexdigest()
    assert digest[:16] == "60c5e6efaef7dd29"


def test_the_true_answer_earns_1(expert_desk):
    replies = [(each.sample_id, as_reply(true_value(each))) for each in expert_desk.samples]
    assert set(rewards_of(expert_desk, replies)) == {1}


# The rules, on scenarios that are made by hand


@pytest.fixture(scope="module")
def database():
    database = DeskDatabase()
    database.connection.execute(
        "pragma disable_optimizer; prepare paid as "
        "select reward from cyclone_v3.forecast_rewards order by response_id"
    )
    return database


def question(name, kind, outcomes, anchor, level=0.5, lowest=0, highest=100):
    return dict(locals())


def paid(database, task_type, is_real, worlds, answers):
    """The reward of each of the answers in each world. A world is a list of questions."""
    about = {"task_type": task_type, "is_real": is_real, "system_prompt": "", "user_prompt": ""}
    scenarios = [about | {"sample_id": str(n), "questions": each} for n, each in enumerate(worlds)]
    pairs = [(each["sample_id"], answer) for answer in answers for each in scenarios]
    responses = [
        {"grade_id": "", "response_id": n, "sample_id": name, "is_bare": True}
        | {"reply": as_reply(answer)}
        for n, (name, answer) in enumerate(pairs)
    ]
    with database.scratch():
        database.insert("scenarios", scenarios)
        database.insert("responses", responses)
        rewards = [row["reward"] for row in database.rows("execute paid")]
    return np.reshape(rewards, (len(answers), len(worlds)))


def test_each_loss_by_hand(database):
    rows = database.rows("from cyclone_v3.loss_scales")
    scale = {(row["task_type"], row["is_real"]): row["loss_scale"] for row in rows}
    chance = [question("p", "probability", [0.2], 0.2, highest=1)]
    hour = [question("h", "quantile", [40], 30, level=0.1)]
    circle = [
        question("x", "center", [30, -30], 0),
        question("y", "center", [40, -40], 0),
        question("r", "radius", [], 50, level=2 / 3),
    ]
    cases = [
        # An expected Brier score exceeds the truth's by the square of the difference.
        ("wind_probability", False, chance, {"p": 0.5}, -0.09),
        ("wind_probability", False, chance, {}, -0.64),
        # The official hour is 10 h early and loses 1. The reply's is 2 h late and loses 1.8.
        ("wind_arrival", True, hour, {"h": 42}, 1 - 1.8),
        ("wind_arrival", True, hour, {"h": 1000}, 1 - 54),
        # The true circle holds both storms. The reply's has one 70 nm outside it, half the time.
        ("position_circle", False, circle, {"x": 30, "y": 40, "r": 30}, 50 / 3 - (10 + 35)),
    ]
    for task_type, is_real, world, answer, gain in cases:
        [[reward]] = paid(database, task_type, is_real, [world], [answer])
        assert reward == pytest.approx((not is_real) + gain / scale[task_type, is_real])


# A forecaster believes that each of a few worlds is equally likely. Each world has an outcome and
# an anchor of its own, neither of which the forecaster can see.
shares = st.floats(0, 1).map(lambda share: round(share, 3))
beliefs = st.lists(st.tuples(shares, shares, shares), min_size=1, max_size=6)
shadings = st.lists(st.floats(-1.5, 1.5), min_size=6, max_size=6)
properly = settings(max_examples=20, deadline=None, derandomize=True)


def assert_the_first_pays_most(rewards):
    honest, *others = rewards.mean(axis=1)
    assert max(others) <= honest + 1e-7


@properly
@given(beliefs, shadings, st.booleans())
def test_shading_a_probability_never_pays(database, belief, shading, is_real):
    worlds = [[question("p", "probability", [p], anchor, highest=1)] for p, anchor, _ in belief]
    honest = np.mean([p for p, *_ in belief])
    answers = [{"p": honest + shade} for shade in (0, 0.01, -0.01, *shading)]
    assert_the_first_pays_most(paid(database, "wind_probability", is_real, worlds, [*answers, {}]))


@properly
@given(beliefs, shadings, st.booleans(), st.sampled_from([0.1, 0.5, 0.9]))
def test_shading_a_quantile_never_pays(database, belief, shading, is_real, level):
    # Some outcomes lie outside the range that an answer may have.
    outcomes = [[140 * one - 20, 140 * other - 20] for one, other, _ in belief]
    worlds = [
        [question("q", "quantile", pair, 100 * anchor, level)]
        for pair, (*_, anchor) in zip(outcomes, belief, strict=True)
    ]
    honest = np.quantile(outcomes, level, method="inverted_cdf")
    answers = [{"q": honest + 50 * shade} for shade in (0, 0.01, -0.01, *shading)]
    assert_the_first_pays_most(paid(database, "wind_arrival", is_real, worlds, [*answers, {}]))


@properly
@given(beliefs, shadings, st.booleans())
def test_shading_a_circle_never_pays(database, belief, shading, is_real):
    # The belief is symmetric about (50, 50).
    points = [
        (50 + side * 60 * x, 50 + side * 60 * y, anchor)
        for x, y, anchor in belief
        for side in (1, -1)
    ]
    worlds = [
        [
            question("x", "center", [x], 100 * anchor),
            question("y", "center", [y], 50),
            question("r", "radius", [], 80 * anchor, level=2 / 3),
        ]
        for x, y, anchor in points
    ]
    misses = [np.hypot(x - 50, y - 50) for x, y, _ in points]
    honest = np.array([50, 50, np.quantile(misses, 2 / 3, method="inverted_cdf")])
    shades = [[0, 0, 0], *np.eye(3), *-np.eye(3), *40 * np.reshape(shading, (2, 3))]
    answers = [dict(zip("xyr", honest + shade, strict=True)) for shade in shades]
    silent = [{}, {"x": 50, "y": 50}, {"y": 50, "r": honest[2]}]
    assert_the_first_pays_most(paid(database, "position_circle", is_real, worlds, answers + silent))


# Replies to drawn samples


def test_no_answer_beats_the_true_one_and_none_is_worse_than_silence(expert_desk):
    random = np.random.default_rng(0)
    for sample in expert_desk.samples[:6]:
        truth, ranges = true_value(sample), ranges_in(sample.user_prompt)
        near = [{name: truth[name] * random.normal(1, 0.05) for name in truth} for _ in range(8)]
        wild = [{name: random.choice([-1e9, *ranges[name]]) for name in truth} for _ in range(8)]
        responses = ["I cannot say.", *map(as_reply, near + wild)]
        silence, *others = rewards_of(expert_desk, [(sample.sample_id, text) for text in responses])
        assert silence <= min(others) and max(others) <= 1 + 1e-4


def test_junk_and_an_echo_earn_what_silence_does(expert_desk):
    sample = expert_desk.samples[0]
    odd = [
        as_reply(dict.fromkeys(true_value(sample), each)) for each in ("1e999", [], "0.2 or 0.9")
    ]
    responses = [sample.user_prompt, *odd, *JUNK.values()]
    scores = expert_desk.score_many((sample.sample_id, response) for response in responses)
    silence = expert_desk.score(sample.sample_id, None)
    assert silence.reward < 0 and silence.functions["answered_share"] == 0
    assert scores == [silence] * len(responses)


def test_the_way_that_an_answer_is_written_costs_nothing(expert_desk):
    chances, hours = (find(expert_desk, name) for name in ("wind_probability", "wind_arrival"))
    truth = true_value(chances)
    responses = [
        f"<think>Hm.</think>```json\n{as_reply(truth)}\n```",
        json.dumps({"result": {"Answer": truth}}),
        json.dumps(truth),
        as_reply({name.upper().replace("_", " "): value for name, value in truth.items()}),
        as_reply({name: f"{100 * value:.2f}%" for name, value in truth.items()}),
        as_reply({name: 100 * value for name, value in truth.items()}),
        as_reply({"note": None, "more": {"A_64kt": 1}} | dict(reversed(truth.items()))),
    ]
    pairs = [(chances.sample_id, response) for response in responses]
    in_words = {name: f"about {value} h" for name, value in true_value(hours).items()}
    pairs.append((hours.sample_id, as_reply(in_words)))
    assert rewards_of(expert_desk, pairs) == [1] * len(pairs)


def test_winds_reach_a_place_by_hand():
    """Three storms go north along the equator's meridian at 10 kt, with a radius of 55 nm."""

    class NoLuck(Dice):
        def uniform(self, low, high):
            return (low + high) / 2

    hours = [0, 12, 24, 36, 48, 72]
    track = np.array([[hour / 6, 200, 50] for hour in hours])
    briefing = Briefing(track[:1], track[1:], {}, "", {}, 1)
    # The third passes two degrees to the east.
    tracks = np.array([track, track, track + np.array([0, 2, 0])])
    futures = Futures(hours, tracks, {34: np.full((3, 6), 55.0), 64: np.zeros((3, 6))})

    chances = best_answers(TASKS["wind_probability"](NoLuck(), briefing).questions(futures))
    assert chances == {"A_64kt": 0, "B_34kt": 0.6667, "C_34kt": 0.6667}
    # Each place is on the track at 42 h, so the edge passes it at 36.5 h.
    arrival = TASKS["wind_arrival"](NoLuck(), briefing)
    assert "A at 7.0N 160.0W" in arrival.text
    assert arrival.questions(futures)[0].outcomes == [37, 37, 72]


def test_invented_errors_are_as_large_as_the_prompt_says():
    model = fitted_model()
    drawn = [InventedSituations(model).draw(Dice(number)) for number in range(300)]
    errors = np.concatenate(
        [offsets_from(each.briefing.official, each.futures.tracks[:, 1:]) for each in drawn]
    )
    track_nm, wind_kt = np.hypot(errors[..., 0], errors[..., 1]), abs(errors[..., 2])
    means = np.column_stack([track_nm.mean(axis=0), wind_kt.mean(axis=0)])
    assert means == pytest.approx(model.mean_errors, rel=0.08)


@pytest.mark.slow
def test_care_pays_and_no_shortcut_does():
    desks = [CycloneEnvironment(difficulty="expert", n_per_type=40, seed=1)]
    kinds = forecasters(desks)
    careful = mean_reward(desks, from_prompt)
    assert 0.5 < careful < 0.85
    assert max(mean_reward(desks, kinds[name]) for name in SHORTCUTS) < 0.15
    assert mean_reward(desks, partial(from_prompt, spread=0.5)) < careful


# Recording


def test_a_grade_is_recorded_and_the_archive_scores_it_again(expert_desk, empty_db):
    replies = [(each.sample_id, as_reply(from_prompt(each))) for each in expert_desk.samples[:5]]
    grade = grade_cyclone(replies, expert_desk, db=empty_db)
    assert (grade.rules, grade.missing) == ("v3", 19)
    assert grade.by_function["answered_share"] == pytest.approx(5 / 24)
    for source in ("cyclone.scores", "cyclone_v3.rewards"):
        rows = surfcast.query(f"select reward from {source} order by response_id", db=empty_db).rows
        assert rows == [(score.reward,) for score in grade.scores]


def test_an_episode_that_the_model_fails_earns_what_silence_does(empty_db):
    with DeskEnvironment(empty_db, task_types="wind_arrival", n_per_type=1) as desk:
        [task] = desk.tasks("train")
        silence = desk.start(task, model="silent").answer("").reward
        with desk.start(task, model="cut off") as episode:
            episode.note(End(reason="interrupted"))
        with desk.start(task, model="wordy") as episode:
            told = episode.settle(End(reason="context_limit"))
            episode.note(End(reason="context_limit"))
    rows = surfcast.query("select model, reward from episodes", db=empty_db).rows
    assert dict(rows) == {"silent": silence, "wordy": silence, "cut off": None}
    assert told.reward == silence < 0
    with pytest.raises(InputError, match="takes no reply"):
        episode.answer("")


def test_no_mean_pools_expert_tasks_with_the_others(empty_db):
    for task_type in ("wind_arrival", "eta_landfall"):
        with DeskEnvironment(empty_db, task_types=task_type, n_per_type=1) as desk:
            desk.start(desk.tasks("train")[0], model="silent").answer("")
    rows = surfcast.query("select episodes, mean_reward < 0 from model_leaderboard", db=empty_db)
    assert sorted(rows.rows) == [(1, False), (1, True)]


def test_an_interval_is_not_cut_at_0_where_rewards_are_negative(empty_db):
    with DeskEnvironment(empty_db, task_types="wind_probability", n_per_type=8) as desk:
        for number, task in enumerate(desk.tasks("train")):
            samples, sample_id = desk.desk_of(task)
            answers = true_value(samples.sample(sample_id)) if number else {}
            desk.start(task, model="m").answer(as_reply(answers))
    [(mean, low)] = surfcast.query(
        "select mean_reward, low from model_leaderboard", db=empty_db
    ).rows
    assert low < 0 < mean


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"difficulty": "expert", "rules": "v2"}, "v2 have no expert tasks"),
        ({"task_types": ["wind_arrival", "wind_onset"]}, "Ask for them apart"),
        ({"difficulty": "expert", "best_track": "a.txt"}, "both --best-track and --official"),
        ({"difficulty": "expert", "official": "a.csv"}, "both --best-track and --official"),
        ({"best_track": "a.txt", "official": "a.csv"}, "Add --difficulty expert"),
        ({"difficulty": "expert", "n_per_type": 10_001}, "from 1 to 10000"),
        ({"split": "dev"}, "dev"),
    ],
)
def test_mistakes_are_explained(arguments, words):
    with pytest.raises(InputError, match=words):
        CycloneEnvironment(**arguments)
