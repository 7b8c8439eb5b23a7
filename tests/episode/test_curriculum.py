"""The view `curriculum`, on episodes worked by hand, and the tasks that are chosen from it."""

import random
from collections import Counter

import click
import pytest

from surfcast import InputError, archive, query
from surfcast.cyclone.options import SAMPLE_OPTIONS
from surfcast.datagen.ocean.mishaps import COMMON, TEST_ONLY, kind_of
from surfcast.episode import curriculum, prompts
from surfcast.episode.curriculum import LearnerProgress, next_difficulty, next_world, read_progress
from surfcast.episode.options import options_by_environment
from surfcast.worlds.api import Recipe
from tests.analysis.episodes import add_episodes
from tests.episode.support import needs_sandbox, run_command


def add_group(db, task, rewards, mishaps="[]", model="step-1", run="trial", **columns):
    add_episodes(db, model, {"t0": rewards}, task=task, mishaps=mishaps, run=run, **columns)


def give_skill(db, skill, condition):
    """Give those episodes a grade of this forecast skill."""
    query(
        f"""
        update episode_records set grade_id = episode_id where {condition};
        insert into grade_records by name
        select episode_id as grade_id, started_at as graded_at, model as program, task, reward,
            '' as submission_sha256, 1 as software, {skill} as forecast_skill, true as gate_open,
            rules, rules_digest, 0 as archive_revision, data_kind, guidance_kind, release,
            'kernel' as isolation
        from episode_records where {condition}
        """,
        db=db,
        write=True,
    )


def progress_of(db, **names):
    with archive.reading(db) as connection:
        return read_progress(connection, db, **names)


def test_the_view_pools_groups_by_difficulty_and_by_mishap(empty_db):
    add_group(empty_db, "train_wild40_1", [0.4, 0.5, 0.6, None], '["drift", "late feed"]')
    add_group(empty_db, "train_wild40_2", [0.3, 0.3], '["drift"]', model="step-2")
    add_group(empty_db, "train_wild_3", [0], model="step-2")
    add_group(empty_db, "train_hard_4", [0.9], '["drift"]')
    figures = "difficulty, mishap, groups, episodes, mean_reward, group_spread, flat_group_share"
    assert query(f"select {figures} from curriculum where run = 'trial'", db=empty_db).rows == [
        (0.4, None, 2, 5, 0.4, 0.05, 0.5),
        (1, None, 1, 1, 0, None, None),
        (None, "drift", 2, 5, 0.4, 0.05, 0.5),
        (None, "late feed", 1, 3, 0.5, 0.1, 0),
        (None, "none", 1, 1, 0, None, None),
    ]
    of_model = "select difficulty, mean_reward from curriculum where model = 'step-2'"
    assert query(f"{of_model} and mishap is null", db=empty_db).rows == [(0.4, 0.3), (1, 0)]


def test_progress_is_one_learners_latest_in_the_train_split(empty_db, monkeypatch):
    earlier = {"started_at": "2025-01-01 00:00:00+00"}
    for number in range(4):
        add_group(empty_db, f"train_wild0_{number}", [0.5], model=f"step-{number}", **earlier)
    give_skill(empty_db, 0.2, "true")
    assert progress_of(empty_db).passed_difficulties == [0]
    assert progress_of(empty_db, model="step-1").passed_difficulties == []

    later = {"started_at": "2027-01-01 00:00:00+00"}
    add_group(empty_db, "train_wild10_1", [0.4, 0.5, 0.6], '["drift"]')
    add_group(empty_db, "test_wild10_1", [0.1, 0.9], '["unseen"]', **later)
    expected = LearnerProgress([0], {0.1: pytest.approx(0.1)}, {"drift": pytest.approx(0.1)})
    assert progress_of(empty_db) == expected
    add_group(empty_db, "train_wild0_9", [0.5], model="other", run="another", **later)
    assert progress_of(empty_db) == LearnerProgress([], {}, {})
    assert progress_of(empty_db, run="trial") == expected
    monkeypatch.setattr(curriculum, "EPISODES_REMEMBERED", 6)
    assert progress_of(empty_db, run="trial").passed_difficulties == []


def test_the_leaderboard_gives_the_room_won_once_each_world_has_its_bounds(empty_db, capsys):
    def add_bounds(world_id, tuned, oracle):
        statements = f"""
            create temp table bounds as
            select *, '{world_id}' || program as grade_id
            from (values ('tuned', {tuned}), ('oracle', {oracle})) as _ (program, forecast_skill);
            insert into grade_records by name
            select * from bounds,
                (select * exclude (grade_id, program, forecast_skill) from grade_records limit 1);
            insert into grade_worlds select grade_id, '{world_id}', 'key', 1 from bounds
        """
        query(statements, db=empty_db, write=True)
        return query("select room_won from model_leaderboard", db=empty_db).rows

    add_group(empty_db, "train_wild_1", [0.6, 0.6], draw_digest="first")
    add_group(empty_db, "train_wild_2", [0.6], draw_digest="second")
    give_skill(empty_db, 0.3, "true")
    assert add_bounds("first", 0.1, 0.5) == [(None,)]
    # Its skill of 0.3 is a quarter of the way from a mean of 0.2 to one of 0.6.
    assert add_bounds("second", 0.3, 0.7) == [(0.25,)]
    run_command("leaderboard", "--db", empty_db)
    assert "room won" in capsys.readouterr().out


def served(passed, spreads=None):
    rng = random.Random(0)
    return Counter(
        next_difficulty(LearnerProgress(passed, spreads or {}, {}), rng) for _ in range(2000)
    )


def test_difficulty_rises_a_step_at_a_time_and_goes_where_rewards_differ():
    assert set(served([])) == {0}
    assert set(served([0])) == {0, 0.1}
    assert set(served([0.2, 0.55])) == {0.3, 0.4, 0.5, 0.6}
    assert set(served([1])) == {0.7, 0.8, 0.9, 1}
    # The weights are 0.01, 0.04 and, for the step that is untried, 0.04.
    counts = served([0, 0.1], {0: 0, 0.1: 0.03})
    shares = [counts[step] / 2000 for step in (0, 0.1, 0.2)]
    assert shares == pytest.approx([1 / 9, 4 / 9, 4 / 9], abs=0.03)


def test_worlds_are_new_and_more_often_have_the_mishaps_that_still_teach():
    def mishaps_of(task):
        return ["drift"] if int(task[-1]) % 2 else []

    progress, rng = LearnerProgress([], {}, {"drift": 0.09, "none": 0}), random.Random(0)
    tasks = [next_world(progress, 0.4, mishaps_of, rng) for _ in range(2000)]
    assert len(set(tasks)) == 2000
    assert all(task.startswith("train_wild40_") for task in tasks)
    # With k of 4 candidates ten times as likely: (4 x 10/13 + 6 x 20/22 + 4 x 30/31 + 1) / 16.
    assert sum(bool(mishaps_of(task)) for task in tasks) / 2000 == pytest.approx(0.838, abs=0.03)


def test_a_difficulty_lists_its_worlds_and_their_prompts_name_no_mishap(empty_db):
    texts = prompts(split="test", difficulty=0.4, mixed=2, db=empty_db)
    assert list(texts) == ["test_wild40_0", "test_wild40_1"]
    for text in texts.values():
        assert "Its records may have faults" in text and "in up to 64 runs" in text
        assert [kind for kind in map(kind_of, [*COMMON, *TEST_ONLY]) if kind in text] == []
    assert list(prompts(difficulty=0, mixed=1, db=empty_db)) == ["train_wild0_0"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("eval --difficulty 1.5", "from 0 to 1. For cyclone tasks, it is one of standard"),
        ("eval --difficulty nan", "from 0 to 1"),
        ("eval --difficulty 0.4 --level hard", "Only wild worlds have a difficulty"),
        ("eval --difficulty 0 --published", "Only wild worlds have a difficulty"),
        ("eval --difficulty 0 --task train_wild_1", "train_wild40_0 for a difficulty of 0.4"),
        ("eval --difficulty 0.4 --env cyclone", "--difficulty does not go with --env cyclone"),
        ("rollout train_wild_1 --difficulty 0.4", "is part of a task's name"),
    ],
)
def test_a_difficulty_that_cannot_apply_is_refused(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises((InputError, click.BadParameter), match=message):
        run_command(*arguments.split(), "--model", "scripted")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("given", "surf", "desk"), [(0.4, 0.4, None), ("hard", None, "hard")])
def test_a_server_gives_a_number_to_surf_and_a_name_to_the_desk(given, surf, desk):
    options = dict.fromkeys([*SAMPLE_OPTIONS, "db", "lean", "published"])
    options |= {"difficulty": given, "rules": "v2"}
    shares, unused = options_by_environment(["surf", "cyclone"], options)
    assert [share.get("difficulty") for share in shares.values()] == [surf, desk]
    assert [share.get("rules") for share in shares.values()] == ["v2", None]
    assert unused == set() and "seed" not in shares["surf"]


@needs_sandbox
@pytest.mark.slow
def test_recorded_episodes_move_the_next_task(environment, db):
    assert environment.next_task().startswith("train_wild0_")
    for number in range(4):
        add_group(db, f"train_wild_{number}", [0.6])
    give_skill(db, 0.3, "run = 'trial'")
    task = environment.next_task(run="trial", seed=1)
    assert task == environment.next_task(run="trial", seed=1)
    assert Recipe(task, "key").difficulty >= 0.7
