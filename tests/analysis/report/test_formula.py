"""The arithmetic that the report prints gives the reward that it prints."""

import re

import pytest

import surfcast as api
from tests.analysis.report.test_page import words
from tests.hand_case import CONSTANT, ISSUE_TIME, at
from tests.submissions import honest

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_process")]

PAYS_FOR_SKILL = """create view rules_mine.reward as
select * replace (0.35 * software + 0.65 * forecast_skill as reward) from rules_mine.reward"""
PRODUCT = """create view rules_mine.reward as
select * replace (software * forecast_skill as reward) from rules_mine.reward -- <b>"""


def report_on(db, folder, rules):
    program = honest(folder / "program", **CONSTANT)
    grade = api.grade(program, db=db, spots="ehukai", issue_times=ISSUE_TIME, rules=rules)
    return grade, words(api.write_report("latest", folder / "page.html", db=db).read_text())


def add_reward(db, folder, text, parent):
    (folder / "rules").mkdir()
    (folder / "rules" / "reward.sql").write_text(text)
    api.add_rules("mine", folder / "rules", parent=parent, db=db)


def assert_arithmetic_gives(reward, text):
    [figures] = re.findall(r"([\d.]+) × ([\d.]+) \+ ([\d.]+) × ([\d.]+) = ([\d.]+)", text)
    software_weight, software, skill_weight, paid_for, printed = map(float, figures)
    assert software_weight * software + skill_weight * paid_for == pytest.approx(printed, abs=1e-3)
    assert printed == round(reward, 3)


def test_v3_pays_for_credit_and_a_table_has_no_reward(hand_db, tmp_path):
    grade, text = report_on(hand_db, tmp_path, "v3")
    assert "reward is 0.35 × software + 0.65 × forecast credit" in text
    assert grade.forecast_credit > grade.forecast_skill + 0.01
    assert_arithmetic_gives(grade.reward, text)

    (tmp_path / "table.csv").write_text(f"spot,issue_time,lead_h,hs_m\nehukai,{at(0)},1,1.1\n")
    api.score(tmp_path / "table.csv", db=hand_db, rules="v3")
    page = api.write_report("latest", tmp_path / "page.html", db=hand_db).read_text()
    assert "reward is" not in page


def test_own_rules_that_pay_for_skill_where_their_parent_paid_for_credit(hand_db, tmp_path):
    add_reward(hand_db, tmp_path, PAYS_FOR_SKILL, "v3")
    grade, text = report_on(hand_db, tmp_path, "mine")
    assert "reward is 0.35 × software + 0.65 × forecast skill" in text
    assert_arithmetic_gives(grade.reward, text)

    api.remove_rules("mine", db=hand_db)
    page = api.write_report("latest", tmp_path / "page.html", db=hand_db).read_text()
    assert_arithmetic_gives(grade.reward, words(page))


def test_a_reward_that_is_no_weighted_sum_is_shown_as_its_sql(hand_db, tmp_path):
    add_reward(hand_db, tmp_path, PRODUCT, "v1")
    _, text = report_on(hand_db, tmp_path, "mine")
    assert "× software" not in text and " ".join(PRODUCT.split()) in text
