"""World tasks, on an archive that has no data of its own."""

import gc
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

import surfcast as api
from benchmarks.in_process import InProcess
from benchmarks.worked_solution.finding import find_changes
from surfcast.archive.shadow import worlds_folder
from surfcast.cli import cli
from surfcast.datagen.ocean.chance import HOUR_ZERO
from surfcast.episode import SurfEnvironment, prompts
from surfcast.rollout import ChatModel, evaluate
from surfcast.worlds import cache, simulation
from surfcast.worlds.api import Recipe, open_world
from tests.episode.support import endpoint, needs_sandbox, submitting, wait_for
from tests.submissions import honest

TASK = "train_hard_3"


def run(db, *arguments):
    done = CliRunner().invoke(cli, [*map(str, arguments), "--db", str(db)], catch_exceptions=False)
    return done.stdout


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_new_archive_has_a_secret_key_unless_it_is_given_one(empty_db, example_key):
    key = "select world_key from archive_info"
    [(own,)] = api.query(key, db=empty_db).rows
    assert len(own) == 32 and own != example_key
    hidden = api.reveal_world(TASK, db=empty_db)
    assert hidden != api.reveal_world(TASK, db=empty_db, world_key="it's public")
    shared = run(empty_db, "world", TASK, "--world-key", "it's public")
    run(empty_db, "init", "--world-key", "it's public")
    assert run(empty_db, "world", TASK) == shared and "sparse reports" in shared


@pytest.fixture
def example_key(built_once):
    """Another new archive's."""
    other = built_once("other.duckdb", api.init)
    return api.query("select world_key from archive_info", db=other).rows[0][0]


def test_the_api_and_a_recipe_load_no_numpy_arrow_or_ocean():
    script = (
        "import sys\n"
        "from surfcast.worlds.api import Recipe\n"
        "Recipe('train_hard_3', 'key').world_id\n"
        "print({'numpy', 'pyarrow', 'surfcast.datagen.ocean.tables'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_no_two_names_or_keys_share_a_seed():
    names = ["train_hard_3", "test_hard_3", "train_easy_3", "train_hard_30"]
    recipes = [Recipe(name, key) for name in names for key in ("a", "b")]
    seeds = [seed for recipe in recipes for seed in (recipe.ocean_seed >> 72, recipe.draw_seed)]
    assert len(set(seeds)) == 16
    assert len({recipe.world_id for recipe in recipes}) == 8
    assert len({recipe.family for recipe in recipes}) == 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"task": "train_hard"}, "ends in a whole number"),
        ({"task": "train_hard_07"}, "no leading zero"),
        ({"task": "train_hrad_7"}, "Did you mean 'train_hard_7'"),
        ({"task": TASK, "world_key": ""}, "A world key is"),
        ({"task": TASK, "guidance": "hindsight"}, "only forecast guidance"),
    ],
)
@pytest.mark.usefixtures("in_process")
def test_mistakes_are_explained_before_a_world_is_built(empty_db, options, words):
    with pytest.raises(api.InputError, match=words):
        api.grade("constant", db=empty_db, **options)
    assert not worlds_folder(empty_db).exists()


def test_the_prompt_says_what_may_have_happened_and_never_which(empty_db):
    texts = prompts(split="train", level="hard", mixed=5, db=empty_db)
    assert list(texts) == [f"train_hard_{n}" for n in range(5)] and len(set(texts.values())) == 1
    easy, medium = prompts(["test_easy_0", "test_medium_0"], db=empty_db).values()
    said = [
        ["made for this task alone" in text, "records are thin" in text, "was moved" in text]
        for text in (easy, medium, texts[TASK])
    ]
    assert said == [[True, False, False], [True, True, False], [True, True, True]]
    assert "across 2025" in easy and "forecast_credit" in easy and "synthetic" in easy
    assert "the 15 Hawaiian breaks" in easy and not worlds_folder(empty_db).exists()


def test_the_cache_is_bounded_but_spares_a_world_in_use(empty_db, monkeypatch):
    built = []
    monkeypatch.setattr(simulation, "write_world", lambda recipe, folder: built.append(recipe.name))
    monkeypatch.setattr(cache, "WORLDS_KEPT", 2)

    def world(number):
        return open_world(empty_db, Recipe(f"train_easy_{number}", "key"))

    with ThreadPoolExecutor(4) as pool:
        held, *_ = pool.map(world, [0] * 4)
    folders = [world(number).folder for number in range(1, 5)]
    assert built == [f"train_easy_{number}" for number in range(5)]
    assert [folder.exists() for folder in (held.folder, *folders)] == [
        True,
        False,
        False,
        True,
        True,
    ]
    del held, _
    gc.collect()
    world(5)
    assert len([path for path in worlds_folder(empty_db).iterdir() if path.is_dir()]) == 2


@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
def test_a_world_is_graded_recorded_and_rescored_from_its_name_and_key(empty_db, tmp_path):
    db, options = empty_db, ["--task", TASK, "--world-key", "shared"]
    built_in = json.loads(run(db, "grade", "reference", "--json", *options))
    run(db, "fit", "reference", "--out", tmp_path / "fitted", *options)
    # Nothing but the key is needed to make it again.
    shutil.rmtree(worlds_folder(db))
    fitted = api.grade(tmp_path / "fitted", db=db, task=TASK, world_key="shared")
    assert (fitted.reward, fitted.rules, fitted.data) == (built_in["reward"], "v3", "synthetic")
    assert fitted.software == 1 and fitted.runs.total == 40 and len(fitted.channels) == 5
    assert api.grade(tmp_path / "fitted", db=db, task=TASK).reward != fitted.reward
    kept = "select world_key = 'shared', generator from grade_worlds order by grade_id"
    assert api.query(kept, db=db).rows == [(True, 1), (True, 1), (False, 1)]
    assert api.query("from buoys", db=db).rows == api.query("from task_runs", db=db).rows == []

    shutil.rmtree(worlds_folder(db))
    again = api.rescore(fitted.grade_id, db=db)
    assert again.after.grade_id != fitted.grade_id and not again.recorded
    assert (again.after.reward, again.after.channels) == (fitted.reward, fitted.channels)
    # From `printf family | openssl dgst -sha256 -hmac shared`.
    fingerprints = [each.key_fingerprint for each in (fitted, again.before, again.after)]
    assert [built_in["key_fingerprint"], *fingerprints] == ["5849ea764f8a"] * 4
    scorecard = run(db, "show", fitted.grade_id)
    assert "key 5849ea764f8a" in scorecard and "shared" not in scorecard + json.dumps(built_in)
    assert api.breakdown(fitted.grade_id, "spot", db=db).rows
    assert api.write_report(fitted.grade_id, tmp_path / "page.html", db=db).exists()
    api.query("update grade_worlds set generator = 0", db=db, write=True)
    with pytest.raises(api.InputError, match="generator 0"):
        api.rescore(fitted.grade_id, db=db)


@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
def test_worlds_and_the_archives_own_tasks_do_not_touch(demo_db, tmp_path):
    program, tasks = honest(tmp_path / "program"), ["test_easy_1", "train_ehukai_q1"]
    world, home = api.grade_many(program, db=demo_db, tasks=tasks, rules="v1", world_key="k")
    assert (world.task, world.software) == (tasks[0], 1)
    assert home.reward == api.grade(program, db=demo_db, task=tasks[1]).reward
    # The archive's observations are not the world's, so the live rules must not score it on them.
    live = f"from rules_v1.pairs where grade_id = '{world.grade_id}'"
    assert api.query(live, db=demo_db).rows == []
    under_v2 = api.rescore(world.grade_id, db=demo_db, rules="v2")
    assert under_v2.recorded and under_v2.after.channels["hs"].mae == world.channels["hs"].mae
    assert api.rescore(under_v2.after.grade_id, db=demo_db).after.reward == under_v2.after.reward


@needs_sandbox
@pytest.mark.slow
def test_an_agent_gets_the_worlds_export_and_nothing_of_its_seed(empty_db, tmp_path):
    key = "a-key-that-nobody-would-guess"
    recipe, program = Recipe(TASK, key), honest(tmp_path / "program")
    api.export(tmp_path / "export", db=empty_db, task=TASK, world_key=key)
    environment = SurfEnvironment(empty_db, world_key=key, practice=1)
    with environment, environment.start(TASK) as episode:
        episode.call(
            "write", {"file_path": "forecast.py", "content": (program / "forecast.py").read_text()}
        )
        seen = episode.call("bash", {"command": "env; cat /proc/self/mountinfo; ls -R /data"}).text
        seen += episode.prompt + episode.call("backtest").text
        [development] = environment._folder.glob("*/development")
        assert files(development) == files(tmp_path / "export")
        given = b"".join(
            path.read_bytes() for path in environment._grader._folder.rglob("*/*/*.parquet")
        )
        given += b"".join(path.read_bytes() for path in development.parent.rglob("*.*"))
        outcome = episode.call("submit").outcome
    secrets = [key, recipe.world_id, str(recipe.ocean_seed), str(recipe.draw_seed)]
    assert [secret for secret in secrets if secret in seen + repr(outcome)] == []
    assert [secret for secret in secrets if secret.encode() in given] == []
    assert "40 runs in 2023" in seen
    graded = api.grade(program, db=empty_db, task=TASK, world_key=key, options=InProcess())
    assert outcome.reward == graded.reward


@needs_sandbox
@pytest.mark.slow
def test_an_evaluation_shares_each_world_and_builds_the_next_meanwhile(empty_db, monkeypatch):
    built = []
    write = simulation.write_world

    def counted(recipe, folder):
        built.append(recipe.name)
        write(recipe, folder)

    def answer(request):
        wait_for(lambda: len(built) >= 2)
        return submitting("")

    monkeypatch.setattr(simulation, "write_world", counted)
    with endpoint(answer) as server, SurfEnvironment(empty_db, level="medium") as environment:
        options = {"split": "test", "limit": 2, "rollouts": 2, "concurrency": 1}
        [row] = evaluate(environment, ChatModel("m", server.url), **options).standings
    assert sorted(built) == ["test_medium_0", "test_medium_1"]
    assert (row["tasks"], row["graded"], row["data_kind"], row["rules"]) == (
        2,
        4,
        "synthetic",
        "v3",
    )
    assert row["data_digest"].startswith("worlds-1-")


@pytest.mark.slow
def test_the_worked_solution_finds_the_changes_from_the_export_alone(empty_db, tmp_path):
    task, key = "train_hard_2", "dev"
    api.export(tmp_path / "export", db=empty_db, task=task, world_key=key)
    found, sites = find_changes(tmp_path / "export"), Recipe(task, key).plan.settings.sites
    early = {name: site.early_hours for name, site in sites.items() if site.early_hours}
    assert early and found["early"] == pytest.approx(early, abs=5)
    assert found["upgrade"]["hour"] - HOUR_ZERO.timestamp() / 3600 == pytest.approx(
        sites["swell"].changed_hour, abs=7 * 24
    )
    observers = {name for name, site in sites.items() if site.later_gain != 1}
    # It is not to be relied on for the south shore.
    south = {"kekaha", "poipu", "salt-pond"}
    assert len(observers - south) == 4 and found["observer"].keys() - south == observers - south
