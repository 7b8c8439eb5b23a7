import itertools
import math
import re
import shutil

import pytest
from sqlglot import exp

from surfcast import InputError, archive, query, tasks
from surfcast.archive.installer.library import released_versions
from surfcast.episode import SurfEnvironment, prompts
from surfcast.episode.prompting import stating_turn_limit
from surfcast.schemas import INPUT_SCHEMAS
from tests.episode.support import TASK, needs_sandbox, run_command, secrets_of
from tests.submissions import honest


@pytest.fixture(scope="module")
def prompt(db):
    return prompts([TASK], db=db)[TASK]


@pytest.fixture(scope="module")
def prompt_of_v3(db):
    return prompts([TASK], db=db, rules="v3")[TASK]


def test_it_gives_the_spot_the_reward_and_every_column(prompt):
    assert prompt.startswith("# Forecast the surf at Pipeline (ʻEhukai)")
    assert "quarter 1 of 2024" in prompt
    assert "synthetic" in prompt
    assert "reward = 0.35 x software + 0.65 x forecast_skill" in prompt
    weights = dict(re.findall(r"^\| `(\w+)` \| (0\.\d+) \|", prompt, re.MULTILINE))
    assert weights == {"surf": "0.45", "hs": "0.2", "tp": "0.1", "dir": "0.1", "rating": "0.15"}
    for schema in INPUT_SCHEMAS.values():
        assert all(f"| `{column}` |" in prompt for column in schema.names)


# How a prompt may word a number that the checks' SQL has.
WORDINGS = {
    1: ["1 ft", "within a step"],
    1.05: ["5% more"],
    0.05: ["0.05 ft or 5%"],
    0.1: ["10%"],
    0.35: ["35%"],
    0.5: ["under half"],
    2: ["half of"],
    10: ["nine in ten"],
    1e-9: ["1e-9"],
}
# The checks that each view's numbers are for. A view that is not here may have none.
CHECKS_OF = {
    "physics_findings": ("height_monotonic", "period_monotonic", "shadowing", "flat"),
    "hawaiian_breaches": ("hawaiian_scale",),
    "determinism_findings": ("determinism",),
    "clock_findings": ("clock",),
    "rating_findings": ("rating_consistent",),
    "software": ("reliable",),
}


def thresholds_in(tree):
    """A view's fractions, and the whole numbers in its inequalities, apart from 0."""
    numbers = set()
    for literal in tree.find_all(exp.Literal):
        is_compared = literal.find_ancestor(exp.LT, exp.LTE, exp.GT, exp.GTE)
        if (
            literal.is_number
            and literal.arg_key != "decimals"
            and (is_compared or not literal.is_int)
        ):
            numbers.add(float(literal.this))
    return numbers - {0}


@pytest.mark.parametrize(("rules", "count"), [("v1", 7), ("v3", 11)])
def test_it_states_every_threshold_that_a_check_applies(prompt, prompt_of_v3, rules, count):
    text = {"v1": prompt, "v3": prompt_of_v3}[rules]
    lines = dict(re.findall(r"^- `(\w+)` expects (.*)$", text, re.MULTILINE))
    stated = 0
    for definition in released_versions()[rules].definitions.values():
        name = definition.short_name
        if re.search(r"findings|breaches|^(software|checks|probes)$", name):
            said = " ".join(lines.get(check, "") for check in CHECKS_OF.get(name, ()))
            for number in thresholds_in(definition.tree):
                wordings = WORDINGS.get(number, [f" {number:g}"])
                assert any(wording in said for wording in wordings), (name, number)
                stated += 1
    assert stated == count


def test_it_says_how_far_the_probes_go_and_what_a_program_may_import(prompt, prompt_of_v3):
    assert "The sea is about 1.5 m at 8 s, then 1.5 m at 16 s." in prompt
    assert "polars, scipy, scikit-learn, and the graded program has the same" in prompt
    text = prompt_of_v3
    assert "The periods in the guidance ahead grow, over 24 h, to 1.3 times" in text
    assert "about 0.04 m at 5 s" in text


def test_no_prompt_holds_its_draw(db):
    texts = prompts(split="train", db=db, published=True)
    drawn = tasks(db, split="train")
    assert len(drawn) > 10
    for task in drawn:
        # The data dictionary's example of a slug is the same in every prompt.
        text = texts[task.name].replace("such as `ehukai`", "")
        assert [word for word in secrets_of(task) if word in text] == []


def test_its_rating_is_the_graders(prompt, db):
    printed = {}
    exec(re.search(r"```python\n(.*?)```", prompt, re.DOTALL)[1], printed)
    grid = [(0.9, 1, 3.5, 6, 20), (5, 6, 10, 14), (0, 2, 6.4, 12), (None, 135, 315, 10), (315,)]
    cases = list(itertools.product(*grid))
    values = ", ".join(map(str, cases)).replace("None", "null")
    with archive.reading(db) as connection:
        rows = connection.execute(f"""
            select f, t, s, d, n, rules_v1.rating(f, rules_v1.rating_score(f, t, s, d, n, k), k)
            from (select columns(*)::double from (values {values})) as cases (f, t, s, d, n),
                rules_v1.rating_constants as k
        """).fetchall()
    assert {row[-1] for row in rows} == {0, 1, 2, 3, 4}
    assert [printed["rating"](*row[:-1]) for row in rows] == [row[-1] for row in rows]


def test_its_formulas_are_the_baselines(prompt_of_v3, db):
    text = prompt_of_v3
    shoaled, face = re.search(r"With `b = (.*?)`, the face is `(.*?)`", text).groups()
    # The second is on the flat top of the refraction curve.
    for hs_m, tp_s in ((1.524, 14), (6, 18)):
        b = eval(shoaled, {"hs_m": hs_m, "tp_s": tp_s, "pi": math.pi})
        own = f"select rules_v1.refracted_face_ft(rules_v1.shoaled_height_ft({hs_m}, {tp_s}))"
        assert query(own, db=db).rows == [(pytest.approx(eval(face, {"b": b})),)]
    recent = re.search(r"That is `(.*?)`", text)[1]
    assert eval(recent, {"latest": 6, "middle": 2, "lead_h": 6}) == 5
    assert query("select rules_v2.recent('hs', 6, 2, 6)", db=db).rows == [(5,)]
    assert "sum(observed) / sum(passthrough)" in text and "any hour of the day" in text


def test_it_states_the_turns_and_the_practice_that_there_are(prompt, db):
    assert "turns" not in prompt and "`backtest`" not in prompt
    text = prompts([TASK], db=db, max_turns=9, practice=3)[TASK]
    assert "You have 9 turns." in text and "`backtest` 3 times" in text
    assert re.findall(r"You have \d+", stating_turn_limit(text, 1)) == ["You have 1"]


def changed(db, tmp_path, statement):
    own = shutil.copy(db, tmp_path / "own.duckdb")
    query(statement, db=own, write=True)
    return own


def test_it_starts_the_agent_only_where_lifeguards_report(db, tmp_path):
    deleted = "delete from surf_reports where spot = 'ehukai' or spot = 'makaha' and {}"
    own = changed(db, tmp_path, deleted.format("observed_at < '2024-01-01 00:00:00+00'"))
    texts = prompts([TASK, "train_makaha_q1", "train_sandy-beach_q1"], db=own)
    unscored, unseen, watched = texts.values()
    assert ["Start with" in text for text in texts.values()] == [False, False, True]
    assert "No lifeguard report from there is scored" in unscored and "| `surf` |" in unscored
    assert "development data has none" in unseen and "No lifeguard" not in watched


def test_it_lists_only_the_channels_that_can_be_scored(db, tmp_path):
    own = changed(db, tmp_path, "delete from surf_reports; update buoys set dir_deg = null")
    text = prompts([TASK], db=own)[TASK]
    # 0.2 and 0.1, out of 0.3.
    weights = re.findall(r"^\| `(\w+)` \| (0\.\d+) \|", text, re.MULTILINE)
    assert weights == [("hs", "0.667"), ("tp", "0.333")]
    assert "only the checks look at `face_ft`" in text


def test_a_spot_with_no_earlier_guidance_is_tried_at_another(db, tmp_path):
    early = "delete from guidance where valid_at < '2024-01-01 00:00:00+00'"
    point = "(select guidance_point_id from spots where spot = 'sandy-beach')"
    own = changed(db, tmp_path, f"{early} and point_id = {point}")
    [text] = prompts(["train_sandy-beach_q1"], db=own).values()
    assert "Sandy Beach has no guidance before 2024, so try your program at `ehukai`" in text
    assert "--spot ehukai" in text
    query(early, db=own, write=True)
    assert "No break has guidance before 2024" in prompts([TASK], db=own)[TASK]


@needs_sandbox
@pytest.mark.slow
def test_on_the_real_buoys_the_prompts_command_works(real_db, tmp_path, unprepared):
    source = (honest(tmp_path) / "forecast.py").read_text()
    with SurfEnvironment(real_db) as environment, environment.start("test_ala-moana_q3") as episode:
        [command] = re.findall(r"^ +(python forecast\.py .*)$", episode.prompt, re.MULTILINE)
        episode.call("write", {"file_path": "forecast.py", "content": source})
        assert not episode.call("bash", {"command": command}).is_error
    assert "Ala Moana has no guidance" in episode.prompt and "| `surf` |" not in episode.prompt


def test_its_numbers_come_from_the_archive(db, tmp_path):
    own = shutil.copy(db, tmp_path)
    with archive.writing(tmp_path / db.name) as connection:
        connection.execute("""
            create table changed as
            select * replace ([0.11e0, 0.22e0, 0.33e0] as thresholds)
            from rules_v1.rating_constants;
            create or replace view rules_v1.rating_constants as from main.changed
        """)
    assert "[0.11, 0.22, 0.33]" in prompts([TASK], db=own)[TASK]


def test_a_task_that_the_archive_cannot_grade_is_refused(db):
    with pytest.raises(InputError, match="cannot grade test_ehukai_q3"):
        prompts(["test_ehukai_q3"], db=db)
    with pytest.raises(InputError, match="no test task"):
        prompts(split="test", db=db, published=True)


def test_the_command_needs_no_bubblewrap(prompt, db, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    run_command("prompt", TASK, "--db", db)
    assert capsys.readouterr().out == prompt + "\n"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"levle": "easy"}, "There is no setting 'levle'. Did you mean 'level'"),
        ({"guidance": "hindcast"}, "`guidance` cannot have that value"),
        ({"level": "easy", "guidance": "hindsight"}, "only forecast guidance"),
        ({"practice": -1}, "0 or more"),
    ],
)
def test_a_bad_setting_is_refused(db, settings, words):
    with pytest.raises(InputError, match=words):
        prompts([TASK], db=db, **settings)
