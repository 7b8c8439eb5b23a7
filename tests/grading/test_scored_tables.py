"""Tables of forecasts, against the figures of tests/hand_case.py."""

import json
import os
import subprocess
from dataclasses import asdict

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import surfcast as api
from surfcast.cli import cli
from surfcast.errors import InputError
from tests.hand_case import EXPECTED, at
from tests.programs.support import own_small_archive
from tests.support import REAL_DATA, needs_real_data

HEADER = "spot,issue_time,lead_h,face_ft,hs_m,tp_s,dir_deg,rating"
EVERY_HOUR = [f"ehukai,{at(0)},{lead},5.5,1.1,12,358,2" for lead in range(1, 121)]
SHELLS = [shell for shell in os.environ.get("SURFCAST_DUCKDB_SHELLS", "").split(":") if shell]


@pytest.fixture
def table(tmp_path):
    def write(*lines, header=HEADER, name="mine.txt"):
        (tmp_path / name).write_text("\n".join([header, *lines, ""]))
        return tmp_path / name

    return write


@pytest.fixture
def small_db(built_once, tmp_path):
    return own_small_archive(built_once, tmp_path, "reference")


def run(db, *arguments):
    result = CliRunner().invoke(cli, [*map(str, arguments), "--db", str(db)])
    assert result.exit_code == 0, result.exception
    return result.stdout


def in_one_statement(db, file, rules="v1"):
    rows = api.query(f"from rules_{rules}.score_table('{file}')", db=db).to_dicts()
    return {row["channel"]: row for row in rows}


def test_a_whole_table_scores_as_the_program_does_and_is_never_ranked(hand_db, table):
    file = table(*EVERY_HOUR, name="whole.csv")
    result = json.loads(run(hand_db, "score", file, "--json", "--label", "mine"))
    in_sql = in_one_statement(hand_db, file)
    for name, (pairs, *sums, skill) in EXPECTED.items():
        for channel in (result["channels"][name], in_sql[name]):
            maes = [channel[key] for key in ("mae", "persistence_mae", "passthrough_mae")]
            assert (channel["pairs"], channel["skill"]) == (pairs, pytest.approx(skill))
            assert maes == pytest.approx([total / pairs for total in sums], abs=1e-4)
    weights = (0.45, 0.2, 0.1, 0.1, 0.15)
    skill = sum(
        weight * expected[-1] for weight, expected in zip(weights, EXPECTED.values(), strict=True)
    )
    assert result["forecast_skill"] == in_sql["hs"]["forecast_skill"] == pytest.approx(skill)
    assert (result["answered_share"], result["leakage_checked"]) == (1, False)
    assert not {"reward", "software", "checks"} & result.keys()

    assert api.leaderboard(hand_db).rows == api.query("from grades", db=hand_db).rows == []
    assert "Not checked for leakage" in run(hand_db, "show", "mine", "--by", "day")
    with pytest.raises(InputError, match="scored table"):
        api.rescore("mine", db=hand_db)


@pytest.mark.slow
def test_leaving_out_hard_hours_shows_and_comparisons_use_common_pairs(hand_db, table, tmp_path):
    whole = api.score(table(*EVERY_HOUR), db=hand_db, label="whole")
    lines = (f"Pipeline;14/06/2024 14:00;{lead};1,3" for lead in (0, 1, 2))
    header = "Beach;Issued (HST);Lead (h);Hs (m)"
    part = api.score(table(*lines, header=header), db=hand_db, label="part")
    # It misses 1.0 and 1.2 by .3 and .1, and passthrough by .524 and .324.
    assert (list(part.channels), part.channels["hs"].mae) == (["hs"], pytest.approx(0.2))
    assert part.forecast_skill == pytest.approx(1 - 0.4 / 0.848)
    assert asdict(part.coverage["hs"]) == {"possible_pairs": 3, "answered_pairs": 2, "pairs": 2}
    assert part.answered_share == 2 / 12
    assert "16.6% of 12 possible pairs, and none of surf, tp, dir" in run(hand_db, "show", "part")

    compared = api.compare("whole", "part", db=hand_db)
    assert list(compared.channels) == ["hs"]
    assert compared.forecast_skill.a_skill == pytest.approx(1 - 0.2 / 0.848)
    assert whole.channels["hs"].pairs == 3
    page = api.write_report(["whole", "part"], tmp_path / "a.html", db=hand_db).read_text()
    assert "2 of 3 hs" in page and "<th>Reward" not in page
    # A recorded table does not get in the way of another version's live views.
    assert api.query("from rules_v2.channels", db=hand_db).rows == []


@pytest.mark.parametrize("rules", ["v1", pytest.param("v3", marks=pytest.mark.slow)])
def test_with_no_guidance_it_faces_the_baselines_that_need_none(hand_db, table, tmp_path, rules):
    api.query("delete from guidance", db=hand_db, write=True)
    # The second run has nothing before it to persist.
    file = table(*EVERY_HOUR, f"ehukai,{at(-24)},25,,1.1,,,", name="whole.csv")
    result = api.score(file, db=hand_db, rules=rules)
    hs, in_sql = result.channels["hs"], in_one_statement(hand_db, file, rules)["hs"]
    assert (result.guidance, hs.passthrough_mae, in_sql["passthrough_mae"]) == ("none", None, None)
    assert hs.skill == in_sql["skill"] == pytest.approx(1 - 0.5 / 2.4)
    assert (result.coverage["hs"].answered_pairs, hs.pairs) == (4, 3)
    unguided = {"v1": ["persistence"], "v3": ["persistence", "climatology", "recent"]}
    assert result.baselines == unguided[rules]
    shown = run(hand_db, "show", "latest", "--by", "spot")
    assert "only the baselines that need none" in shown and "want of a baseline: 1" in shown
    page = api.write_report("latest", tmp_path / "a.html", db=hand_db).read_text()
    assert "no guidance" in page and '<td class="text">passthrough' not in page


@pytest.mark.slow
def test_a_forecaster_s_log_and_data_frames(hand_db, table):
    log = table(
        "Pipe,14 Jun 2024 1:30 PM,15 Jun 2024,12:00,2-4",
        header="Beach,Issued,Date,Time,Surf (Hawaiian)",
    )
    # Its middle is 6 ft of face, inside the report of 6-8.
    assert api.score(log, db=hand_db, timezone="HST").channels["surf"].mae == 0
    frame = pd.DataFrame(
        {"spot": "ehukai", "issue_time": pd.Timestamp(at(0)), "face_ft": [9, None]},
        index=pd.Index(pd.to_datetime([at(22), at(46)]), name="valid_at"),
    )
    for given in (frame, pl.from_pandas(frame.reset_index())):
        surf = api.score(given, db=hand_db).channels["surf"]
        assert (surf.pairs, surf.mae, surf.persistence_mae) == (1, 1, 3)


def test_each_model_is_scored_under_its_own_label(hand_db, table):
    # The buoy measured 1.0 m in the first hour and 1.2 m in the second.
    lines = [
        f"{name},ehukai,{at(0)},{lead},{hs}"
        for name, hs in (("a", 1.3), ("b", 2))
        for lead in (1, 2)
    ]
    header = "model,spot,issue_time,lead_h,hs_m"
    with pytest.raises(InputError, match=r"the models a, b\. `surfcast\.score_models`"):
        api.score(table(*lines, header=header), db=hand_db)
    with pytest.raises(InputError, match="The model 'c': Nothing to pair with"):
        api.score_models(table(*lines, f"c,ehukai,{at(0)},100,1", header=header), db=hand_db)
    assert api.query("from grade_records", db=hand_db).rows == []

    file = table(*lines, header=header)
    printed = map(json.loads, run(hand_db, "score", file, "--json").splitlines())
    errors = {score["program"]: score["channels"]["hs"]["mae"] for score in printed}
    assert errors == pytest.approx({"a": 0.2, "b": 0.9})
    picked = api.score(file, db=hand_db, where={"model": "b"})
    assert (picked.program, picked.channels["hs"].pairs) == ("b", 2)


def test_each_fault_gets_one_line_and_records_nothing(hand_db, table):
    good = EVERY_HOUR[0]
    for lines, header, expected in [
        (
            [good, good.replace("1.1", "1.2")],
            HEADER,
            "lead 1 h: repeated rows for that hour disagree",
        ),
        ([good, good.replace("ehukai", "ehukay")], HEADER, "line 3). Did you mean 'ehukai'?"),
        ([good.replace("2024", "2022")], HEADER, "Nothing to pair with: the archive has no obs"),
        ([EVERY_HOUR[100]], HEADER, "Nothing to pair with: none of the 12 observations"),
        ([good.replace(",1,", ",121,")], HEADER, "no row is for 1 to 120 hours"),
        ([good.replace("358", "400")], HEADER, "outside rules_v1.valid_ranges"),
        ([f"{good},{at(11)}"], f"{HEADER},valid_at", "Check the time zones"),
        ([good], HEADER.replace("issue_time", "x"), "it has no issue time"),
        ([good], HEADER.replace("lead_h", "Lead (months)"), "no unit of a lead"),
        ([f"{good},synthetic"], f"{HEADER},data_kind", "made from synthetic data"),
    ]:
        with pytest.raises(InputError) as raised:
            api.score(table(*lines, header=header), db=hand_db)
        assert expected in str(raised.value) and "\n" not in str(raised.value)
    assert api.query("from grade_records", db=hand_db).rows == []
    assert api.query("from lodged_forecasts", db=hand_db).rows == []
    assert api.score(table(good, good), db=hand_db).channels["hs"].pairs == 1


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("1.1", "1.2", "disagree"), ("ehukai", "atlantis", "no such spot"), ("+00:00", "", "a zone")],
)
@pytest.mark.slow
def test_one_statement_has_the_same_faults(hand_db, table, old, new, expected):
    lines = [EVERY_HOUR[0].replace(old, new)]
    if expected == "disagree":
        lines.append(EVERY_HOUR[0])
    with pytest.raises(InputError, match=expected):
        in_one_statement(hand_db, table(*lines, name="bad.csv"))


@needs_real_data
def test_faces_alone_on_real_lifeguard_reports(empty_db, table):
    api.ingest(REAL_DATA / "surf-reports", db=empty_db)
    faces = {"haena": ("10:00", 6), "poipu": ("10:00", 5), "ehukai": ("11:00", 2.5)}
    lines = (
        f"{spot},2026-09-27 06:00,2026-09-29 {hour},{ft}" for spot, (hour, ft) in faces.items()
    )
    file = table(*lines, header="spot,issue_time,valid_at,face_ft")
    surf = api.score(file, db=empty_db, timezone="HST").channels["surf"]
    # On the 29th they saw 4-5, 6-8 and 2-3. The middles of the 25th were 3.5, 3 and 0.5.
    assert (surf.pairs, surf.passthrough_mae) == (3, None)
    assert surf.skill == pytest.approx(1 - (1 + 1 + 0) / (0.5 + 3 + 1.5))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("archive", "task", "name"),
    [("small_db", "train_mixed_3", "a.parquet"), ("real_db", "test_ehukai_q3", "a.csv")],
)
@pytest.mark.usefixtures("in_process")
def test_a_program_s_forecasts_written_out_give_its_graded_channels(
    request, tmp_path, archive, task, name
):
    db, file = request.getfixturevalue(archive), tmp_path / name
    grade = api.grade("reference", db=db, task=task)
    run(db, "forecast", "reference", "--task", task, "-o", file)
    score = api.score(file, db=db, rules=grade.rules)
    assert score.forecast_skill == grade.forecast_skill > 0
    query = f"from rules_{grade.rules}.score_table('{file}')"
    shells = [[shell, "-readonly", "-json", db, query] for shell in SHELLS]
    answers = [
        api.query(query, db=db).to_dicts(),
        *(json.loads(subprocess.check_output(shell)) for shell in shells),
    ]
    for name, graded in grade.to_dict()["channels"].items():
        del graded["unit"]
        assert {key: score.to_dict()["channels"][name][key] for key in graded} == pytest.approx(
            graded, abs=1e-12
        )
        for [row] in ([found for found in rows if found["channel"] == name] for rows in answers):
            shared = {key: graded[key] for key in row.keys() & graded.keys()}
            assert {key: row[key] for key in shared} == pytest.approx(shared, abs=1e-12)
    assert api.compare(score.grade_id, grade.grade_id, db=db).forecast_skill.difference == 0
