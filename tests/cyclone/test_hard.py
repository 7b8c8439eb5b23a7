"""The hard tasks, against a solver that reads the prompt and uses geographiclib."""

import hashlib
import json
from collections import Counter
from functools import partial
from statistics import fmean

import pytest

from surfcast.cyclone.api import CycloneEnvironment
from surfcast.cyclone.database import DeskDatabase
from tests.cyclone.hard_solver import FlatMap, ace, solution, solve
from tests.cyclone.shortcuts import shortcut_means
from tests.cyclone.solver import positions
from tests.cyclone.support import of_type, true_value, worked_rewards

solve_on_a_flat_map = partial(solve, earth=FlatMap())


def test_the_samples_stay_the_same(hard_desk):
    assert (
        hashlib.sha256(json.dumps(hard_desk.dataset).encode()).hexdigest()[:16]
        == "9297239dee51164d"
    )


def test_the_geometry_agrees_with_geographiclib(hard_desk):
    for sample in hard_desk.samples:
        expected = solution(sample.user_prompt)["answer"]
        assert true_value(sample) == pytest.approx(expected, abs=2e-3), sample.sample_id


def test_a_storm_on_the_equator_by_hand():
    """West at a degree an hour from 3 h. The city is half a degree north of 10 W."""
    degree_nm = 60.040457
    insert = """
        insert into cyclone.scenarios by name
        select task_type, task_type as sample_id, '' as system_prompt, '' as user_prompt,
            {'lat': 0.5, 'lon': -10} as city,
            [
                {'hour': h, 'center': {'lat': 0, 'lon': 3 - h}, 'wind_kt': 50 + h,
                    'radii_nm': [300, 300, 300, 78.0526]}
                for h in [3, 12, 24]
            ] as track
        from unnest(['closest_approach_time', 'closest_approach_distance', 'wind_onset',
            'watch_or_warning']) as types (task_type)
    """
    query = "select sample_id, coalesce(true_label, true_number::text) from cyclone.hard_truths"
    database = DeskDatabase()
    with database.scratch():
        found = dict(database.connection.execute(f"{insert}; {query}").fetchall())
    # The north-west radius is 1.3 degrees, so the edge arrives 1.2 degrees early, at 61.8 kt.
    assert found.pop("watch_or_warning") == "Tropical Storm Warning"
    assert {name: float(text) for name, text in found.items()} == pytest.approx(
        {
            "closest_approach_time": 10,
            "closest_approach_distance": degree_nm / 2,
            "wind_onset": 8.8,
        },
        abs=1e-3,
    )


def test_working_from_the_prompt_earns_it_all_and_a_flat_map_does_not(hard_desk):
    assert set(worked_rewards(hard_desk, solve)) == {1}
    assert fmean(worked_rewards(hard_desk, solve_on_a_flat_map)) < 0.6


def test_the_sign_counts_however_it_is_written(hard_desk):
    samples = of_type(hard_desk, "cross_track_error")
    sample = next(sample for sample in samples if true_value(sample) < 0)
    size = -true_value(sample)
    answers = {-size: 1, f"\u2212{size} nm": 1, f"$\u2013{size}$": 1, size: 0, -1.03 * size: 0.5}
    responses = [(sample.sample_id, json.dumps({"answer": answer})) for answer in answers]
    accuracies = [score.functions["answer_accuracy"] for score in hard_desk.score_many(responses)]
    assert accuracies == pytest.approx(list(answers.values()))


def test_the_tasks_vary(hard_desk):
    assert len(Counter(map(true_value, of_type(hard_desk, "watch_or_warning")))) == 5
    for task_type in ("along_track_error", "cross_track_error"):
        assert {true_value(sample) > 0 for sample in of_type(hard_desk, task_type)} == {True, False}
    prompts = [sample.user_prompt for sample in hard_desk.samples]
    tracks = [positions(prompt) for prompt in prompts if "FORECAST/ADVISORY" in prompt]
    assert any(track[0][0] < 0 for track in tracks)
    assert any(abs(track[0][1] - track[-1][1]) > 180 for track in tracks)


def test_ace_has_rows_that_must_be_left_out(hard_desk):
    for sample in of_type(hard_desk, "best_track_ace"):
        assert ace(sample.user_prompt, None, every_row=True)[0] > 1.05 * true_value(sample)


@pytest.mark.slow
def test_over_many_samples_work_pays_and_no_shortcut_does():
    desks = [CycloneEnvironment(None, 15, seed, difficulty="hard", rules="v2") for seed in range(2)]
    assert min(min(worked_rewards(desk, solve)) for desk in desks) >= 0.98
    assert fmean(fmean(worked_rewards(desk, solve_on_a_flat_map)) for desk in desks) < 0.6
    assert max(reward for reward, _ in shortcut_means(desks).values()) < 0.3
