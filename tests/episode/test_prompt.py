import itertools
import re
import shutil

import pytest

from surfcast import InputError, archive, tasks
from surfcast.episode import prompts
from surfcast.schemas import INPUT_SCHEMAS
from tests.episode.support import TASK, secrets_of
from tests.support import surfcast


@pytest.fixture(scope="module")
def prompt(db):
    return prompts([TASK], db=db)[TASK]


def test_it_gives_the_spot_the_reward_and_every_column(prompt):
    assert prompt.startswith("# Forecast the surf at Pipeline (ʻEhukai)")
    assert "quarter 1 of 2024" in prompt
    assert "synthetic" in prompt
    assert "reward = 0.35 x software + 0.65 x forecast_skill" in prompt
    weights = dict(re.findall(r"^\| `(\w+)` \| (0\.\d+) \|", prompt, re.MULTILINE))
    assert weights == {"surf": "0.45", "hs": "0.2", "tp": "0.1", "dir": "0.1", "rating": "0.15"}
    for schema in INPUT_SCHEMAS.values():
        assert all(f"| `{column}` |" in prompt for column in schema.names)


def test_it_names_the_checks_but_none_of_their_margins(prompt):
    topics = re.findall(r"^- `\w+`: (.*)$", prompt, re.MULTILINE)
    assert len(topics) == 11
    assert not re.search(r"\d", "".join(topics))


def test_no_prompt_holds_its_draw(db):
    texts = prompts(split="train", db=db)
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
        prompts(split="test", db=db)


def test_the_command_needs_no_bubblewrap(prompt, db):
    done = surfcast("prompt", TASK, "--db", db, env={"PATH": ""})
    assert (done.returncode, done.stdout) == (0, prompt + "\n")
