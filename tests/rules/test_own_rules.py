"""`surfcast rules`. The recipes are read from the manual, and graded on the case worked by hand."""

import shutil

import duckdb
import pytest

import surfcast as api
from surfcast.archive.installer.in_memory import empty_archive
from surfcast.archive.installer.own_rules import own_versions
from surfcast.episode import prompts
from tests import manual
from tests.hand_case import CONSTANT, ISSUE_TIME
from tests.submissions import honest
from tests.support import ROOT, surfcast

SKILL, SOFTWARE = 0.568072, 7 / 11


@pytest.fixture
def recipes(tmp_path):
    shutil.copytree(ROOT / "docs/own-rules", tmp_path, dirs_exist_ok=True)
    manual.save_files(manual.section("analysis.md"), tmp_path)
    for file in tmp_path.glob("*/*.sql"):
        # As Notepad saves it.
        file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    return tmp_path


@pytest.fixture
def grade(hand_db, tmp_path):
    program = honest(tmp_path / "program", **CONSTANT)
    return lambda rules: api.grade(
        program, db=hand_db, spots="ehukai", issue_times=ISSUE_TIME, rules=rules
    )


def folder_of(tmp_path, **files):
    folder = tmp_path / "rules"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, query in files.items():
        (folder / f"{name}.sql").write_text(f"create view rules_mine.{name} as {query}")
    return folder


def prompt(db, rules):
    return prompts(["train_easy_0"], db=db, rules=rules, world_key="any")["train_easy_0"]


@pytest.mark.slow
def test_another_weight_gives_exactly_that_reward(hand_db, recipes, grade):
    done = surfcast("rules", "add", "even", recipes / "even", "--db", hand_db)
    assert done.returncode == 0, done.stderr
    shown = api.show_rules("even", db=hand_db)
    assert shown.index("== 9_reward.sql ==") < shown.index("0.5 as software_weight")
    assert "cast(0.35 as double)" not in shown
    result = grade("even")
    assert result.reward == pytest.approx(0.5 * SOFTWARE + 0.5 * SKILL, abs=1e-6)
    assert "reward = 0.5 x software + 0.5 x forecast_skill" in prompt(hand_db, "even")
    page = api.write_report("latest", recipes / "page.html", db=hand_db).read_text()
    assert "reward is 0.5 × software + 0.5 × forecast skill" in page
    under_v1 = api.query("select reward from rules_v1.reward", db=hand_db).rows
    assert under_v1 == [(pytest.approx(0.591974, abs=1e-6),)]


@pytest.mark.slow
def test_another_baseline_joins_the_four_of_v2_everywhere(hand_db, recipes, grade):
    api.add_rules("blended", recipes / "blended", parent="v2", db=hand_db)
    result = grade("blended")
    assert result.baselines == ["persistence", "passthrough", "climatology", "recent", "halfway"]
    # Halfway says 6.51 ft against 6-8 and 3-5, so its 1.5118 ft is the error to beat.
    surf = result.to_dict()["channels"]["surf"]
    assert surf["halfway_mae"] == pytest.approx(1.5118 / 2, abs=1e-4)
    assert surf["skill"] == pytest.approx(1 - 1 / 1.5118, abs=1e-4)

    intervals = api.skill_intervals(result.grade_id, db=hand_db)
    assert intervals["all"].skill == pytest.approx(result.forecast_skill)
    assert api.breakdown("latest", "spot", db=hand_db).to_dicts()[0]["skill"] == surf["skill"]
    assert "halfway" in surfcast("show", "--by", "day", "--db", hand_db).stdout
    assert "`halfway` is the mean of" in prompt(hand_db, "blended")
    assert (
        "Halfway is the mean"
        in api.write_report("latest", db=hand_db, output=recipes / "page.html").read_text()
    )
    assert "halfway" in api.query("from pair_details", db=hand_db).columns

    # Its grades outlive it, and keep its name from other rules.
    assert api.remove_rules("blended", db=hand_db) == 1
    assert api.recorded_grade("latest", db=hand_db) == result
    back = api.rescore("latest", rules="v1", db=hand_db).after
    assert back.forecast_skill == pytest.approx(SKILL, abs=1e-6)
    with pytest.raises(api.InputError, match="made by other rules named blended"):
        api.add_rules("blended", recipes / "blended", parent="v1", db=hand_db)


@pytest.mark.slow
def test_another_check_counts_in_the_software_score(hand_db, recipes, grade):
    api.add_rules("capped", recipes / "capped", db=hand_db)
    result = grade("capped")
    assert (list(result.checks)[-1], result.software) == ("small_surf", pytest.approx(8 / 12))
    assert "`small_surf` expects under 40 ft" in prompt(hand_db, "capped")


@pytest.mark.slow
def test_rules_that_join_a_users_table_grade_and_survive_upgrades(hand_db, tmp_path, grade):
    def write(sql):
        api.query(sql, db=hand_db, write=True)

    def upgrade():
        write("update archive_info set sql_fingerprint = 'older'")
        return {row[0]: row[2] for row in api.list_rules(hand_db).rows}["mine"]

    write("create table liked as select 'surf' as channel")
    weights = "from rules_mine.channel_weights join liked using (channel)"
    api.add_rules("mine", folder_of(tmp_path, channel_weights=weights), db=hand_db)
    assert upgrade() == "yours"
    assert grade("mine").forecast_skill == pytest.approx(2 / 3)

    write("alter table liked rename to loved")
    assert upgrade() == "faulty"
    with pytest.raises(api.InputError, match=r"not installed: .*liked"):
        grade("mine")
    write("alter table loved rename to liked")
    api.restore_rules(hand_db)
    assert api.rescore("latest", db=hand_db).moves == []
    write("insert into liked values ('hs')")
    [move] = api.rescore("latest", db=hand_db).moves
    assert move.cause == "data" and move.reward_change < 0


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a", "create view rules_mine.a as\nselect (1", "a.sql does not parse at line 2"),
        ("a", "", "a.sql is not a view or macro"),
        ("a", "create view rules_mine.a as select 1; drop table buoys", "one view or macro"),
        ("reward", "create view rules_v1.reward as select 1", "must define rules_mine.reward"),
        ("a", "create view rules_mine.a as from channels", "without naming its schema"),
        ("a", "create view rules_mine.a as from rules_v2.pairs", "not of its parent's"),
        ("a", "create view rules_mine.a as from read_csv('a.csv')", "read_csv"),
        (
            "a",
            f"create view rules_mine.a as select {'(' * 999}1{')' * 999}",
            "nested too deeply|does not parse",
        ),
        ("is_visible", "create macro rules_mine.is_visible(a, b, c) as true", "leakage cut"),
        (
            "buoy_hindsight",
            "create view rules_mine.buoy_hindsight as select 1",
            "would change nothing",
        ),
        ("input_buoys", "create view rules_mine.input_buoys as from buoys", "round the leakage"),
        (
            "input_spots",
            "create view rules_mine.input_spots as from rules_v1.input_spots, my_notes",
            "rules_mine.input_spots -> main.my_notes",
        ),
        (
            "persistence",
            "create view rules_mine.persistence as from grade_forecasts",
            "reads the program's forecasts",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_unfit_files_are_named(name, text, message):
    with empty_archive() as connection:
        connection.execute(
            "insert into own_rules values ('mine', 'v1', now(), map([?], [?]), null)",
            [f"{name}.sql", text],
        )
        with pytest.raises(api.InputError, match=message):
            own_versions(connection)


@pytest.mark.parametrize("name", ["v1", "v9", "My Rules", "a'b", ""])
def test_a_released_or_odd_name_is_refused(name, recipes):
    with pytest.raises(api.InputError, match=r"released rules|cannot name rules"):
        api.add_rules(name, recipes / "even", db=recipes / "absent.duckdb")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"reward_weights": "select nonsense as software_weight"}, "nonsense"),
        ({"reward_weights": "select 1 as software_weight, null::double as skill_weight"}, "NULL"),
        (
            {"channel_weights": "select * replace (0e0 as weight) from rules_v1.channel_weights"},
            "trial",
        ),
        ({"pairs": "select *, 1 as extra from rules_v1.pairs"}, "extra"),
    ],
)
def test_bad_sql_gets_one_line_and_changes_nothing(empty_db, tmp_path, files, message):
    def contents():
        with duckdb.connect(empty_db, read_only=True) as connection:
            tables = ("own_rules", "rule_versions", "installed_sql", "duckdb_schemas() select 1")
            return [connection.sql(f"from {table}").fetchall() for table in tables]

    before = contents()
    done = surfcast("rules", "add", "mine", folder_of(tmp_path, **files), "--db", empty_db)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert message in done.stderr
    assert contents() == before


@pytest.mark.slow
def test_replace_changes_rules_only_if_the_new_ones_work_and_have_no_grades(
    hand_db, tmp_path, grade
):
    def add(weights, **options):
        folder = folder_of(tmp_path, reward_weights=f"select {weights}")
        return api.add_rules("mine", folder, db=hand_db, **options)

    add("1 as software_weight, 0 as skill_weight", parent="v2")
    even = "0.5 as software_weight, 0.5 as skill_weight"
    with pytest.raises(api.InputError, match="add --replace"):
        add(even)
    with pytest.raises(api.SurfCastError, match="software_weight"):
        add("1 as skill_weight", replace=True)
    assert add(even, replace=True) == "v2"
    with pytest.raises(api.InputError, match="added before them"):
        add(even, replace=True, parent="mine")
    graded = grade("mine")
    assert graded.reward == pytest.approx((graded.software + graded.forecast_skill) / 2)
    with pytest.raises(api.InputError, match="Recorded grades"):
        add("0 as software_weight, 1 as skill_weight", replace=True)
    assert api.query("from rules_mine.reward_weights", db=hand_db).rows == [(0.5, 0.5)]
