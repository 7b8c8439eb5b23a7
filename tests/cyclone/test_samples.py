import hashlib
import json
import re
from collections import Counter

import pytest

from surfcast.cyclone import TASK_TYPES
from surfcast.cyclone.api import CycloneEnvironment
from surfcast.errors import InputError
from tests.cyclone.shortcuts import shortcut_means
from tests.cyclone.solver import amounts, data_block, positions, solution
from tests.cyclone.support import of_type, true_value, worked_rewards
from tests.support import ROOT


def test_default_rows(default_desk):
    rows = default_desk.dataset
    assert Counter(row["info"]["task_type"] for row in rows) == dict.fromkeys(TASK_TYPES, 8)
    assert len({row["info"]["sample_id"] for row in rows}) == 56
    for row in rows:
        assert [message["role"] for message in row["prompt"]] == ["system", "user"]
        keys = {"value", "unit", "givens", "intermediates", "tolerance", "plausible_range"}
        assert json.loads(row["answer"]).keys() == keys


def test_the_default_seed_always_gives_the_same_rows(default_desk):
    """On every Python and DuckDB version. If this changes, so have published samples."""
    digest = hashlib.sha256(json.dumps(default_desk.dataset).encode()).hexdigest()
    assert digest[:16] == "4a6e6b8f6f634e47"


def test_more_samples_or_types_leave_the_others_unchanged(desk, default_desk):
    assert desk.samples[:56] == default_desk.samples
    assert list(CycloneEnvironment("eta_landfall", 3).samples) == of_type(desk, "eta_landfall")[:3]


def test_another_seed_gives_other_samples(desk):
    prompts = {sample.user_prompt for sample in desk.samples}
    assert len(prompts) == len(desk.samples)
    assert not prompts & {sample.user_prompt for sample in CycloneEnvironment(seed=1).samples}


def test_truth_follows_from_the_printed_numbers(desk):
    for sample in desk.samples:
        truth, worked = json.loads(sample.answer), solution(sample.user_prompt)
        assert truth["value"] == pytest.approx(worked["answer"], abs=1e-6)
        assert truth["unit"] == worked["unit"]
        if truth["unit"]:
            assert 0 < truth["plausible_range"][0] <= truth["value"] <= truth["plausible_range"][1]


def test_givens_are_in_the_prompt_and_intermediates_are_not(desk):
    for sample in desk.samples:
        truth = json.loads(sample.answer)
        printed = {float(number) for number in re.findall(r"\d+(?:\.\d+)?", sample.user_prompt)}
        assert len(set(truth["givens"])) >= 2
        assert set(truth["givens"]) <= printed
        assert truth["intermediates"]
        assert not set(truth["intermediates"]) & printed


@pytest.mark.parametrize(
    ("task_type", "classes"),
    {
        "classify_intensity": 7,
        "intensity_trend": 3,
        "wind_field_impact": 2,
        "advisory_decision": 5,
    }.items(),
)
def test_classes_are_balanced(desk, task_type, classes):
    counts = Counter(true_value(sample) for sample in of_type(desk, task_type))
    assert list(counts.values()) == [210 // classes] * classes


def test_thresholds_are_exercised(desk):
    def data(task_type):
        return [data_block(sample.user_prompt) for sample in of_type(desk, task_type)]

    knots = {
        round(json.loads(sample.answer)["intermediates"][0])
        for sample in of_type(desk, "classify_intensity")
    }
    for floor in (34, 64, 83, 96, 113, 137):
        assert knots & {floor - 2, floor - 1}
        assert knots & {floor, floor + 1}
    changes = {
        round(amounts(block, "km/h")[0] / 1.852) - amounts(block, "kt")[-4]
        for block in data("intensity_trend")
    }
    assert {-30, -29, 29, 30} <= changes
    advisories = [
        (*amounts(block, "kt"), *amounts(block, "km")) for block in data("advisory_decision")
    ]
    assert {33, 34, 63, 64} <= {wind for wind, _, _ in advisories}
    assert {36, 48} <= {round(km / speed / 1.852, 6) for _, speed, km in advisories}
    assert {33, 34} <= {wind for block in data("ace_computation") for wind in amounts(block, "kt")}


@pytest.mark.parametrize("task_type", ["eta_landfall", "wind_field_impact", "track_error"])
def test_some_tracks_cross_the_date_line_or_lie_in_the_south(desk, task_type):
    tracks = [positions(sample.user_prompt) for sample in of_type(desk, task_type)]
    assert sum(track[0][0] < 0 for track in tracks) > 30
    assert sum(abs(track[0][1] - track[-1][1]) > 180 for track in tracks) > 2


def test_a_solver_that_reads_only_the_prompt_gets_full_reward(desk):
    assert min(worked_rewards(desk)) >= 0.98


@pytest.mark.slow
def test_under_other_seeds_work_pays_and_no_shortcut_does():
    desks = [CycloneEnvironment(seed=seed, n_per_type=40) for seed in range(2)]
    assert min(min(worked_rewards(desk)) for desk in desks) >= 0.98
    page = (ROOT / "docs" / "cyclone.md").read_text(encoding="utf-8")
    rewards = {name: reward for name, (reward, _) in shortcut_means(desks).items()}
    assert max(rewards.values()) <= 0.45, rewards
    assert f"a well-formed guess earns {rewards['best constant per type']:.2f}" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task_types": ["eta_landfal"]}, "Did you mean 'eta_landfall'"),
        ({"task_types": []}, "task_types is empty"),
        ({"n_per_type": 0}, "from 1 to 100000"),
        ({"n_per_type": "8"}, "whole number"),
        ({"difficulty": "brutal"}, "Give one of standard, hard"),
        ({"difficulty": "hard", "task_types": "track_error"}, "no hard task type 'track_error'"),
        ({"rules": "v9"}, "no rules 'v9'. Give one of v1, v2, v3"),
        ({"seed": 1.5}, "seed is 1.5"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        CycloneEnvironment(**options)
