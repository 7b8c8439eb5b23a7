import shutil

import pytest
from click.testing import CliRunner

import surfcast
from surfcast.archive.installer.library import packaged_definitions
from surfcast.cli import cli
from surfcast.rules import regress
from tests.rules.test_own_rules import folder_of


@pytest.mark.slow
def test_the_packaged_views_match_and_a_users_changes_fail_until_accepted(
    empty_db, tmp_path, monkeypatch
):
    """One run of every view serves all of this, because it takes ten seconds."""
    surfcast.query("create table liked as select 'surf' as channel", db=empty_db, write=True)
    weights = "from rules_mine.channel_weights join liked using (channel)"
    surfcast.add_rules("mine", folder_of(tmp_path, channel_weights=weights), db=empty_db)
    edits = """
        create or replace view rules_v1.reward_notes as select 'luck' as paid_for;
        create view "my/best" as select max(reward) as best from grades
    """
    surfcast.query(edits, db=empty_db, write=True)
    folder = shutil.copytree(regress.PACKAGED_SNAPSHOTS, tmp_path / "snapshots")
    (folder / "notes.2024.csv").write_text("mine")
    (folder / "main.gone.snapshot.csv").write_text("a\n1\n")
    outputs, view_outputs = [], regress.view_outputs

    def only_once(additions, is_wanted):
        if not outputs:
            outputs.append(view_outputs(additions, is_wanted))
        return outputs[0]

    monkeypatch.setattr(regress, "view_outputs", only_once)
    checks = surfcast.regress(folder, db=empty_db)
    own_views = ("channel_weights", "channels", "reward", "table_skill")
    assert {check.view: check.status for check in checks if check.status != "same"} == {
        "main.gone": "no view",
        "main.my/best": "no snapshot",
        "rules_v1.reward_notes": "changed",
        # These two no longer give their parent's rows.
        "rules_v2.reward_notes": "no snapshot",
        "rules_mine.reward_notes": "no snapshot",
        **{f"rules_mine.{view}": "no snapshot" for view in own_views},
    }, "review `surfcast regress`"
    order = [check.view for check in checks]
    from_cause_to_effect = ["rules_v1.channel_weights", "rules_v1.reward", "main.leaderboard"]
    assert [view for view in order if view in from_cause_to_effect] == from_cause_to_effect
    packaged = packaged_definitions().values()
    views = {each.name for each in packaged if each.kind == "view" and each.path}
    assert views <= {check.view for check in checks}
    kept = (folder / "rules_v1.reward_notes.snapshot.csv").read_text()
    assert outputs[0].texts["rules_v2.reward_notes"] == kept

    command = ["regress", "--db", str(empty_db), "--snapshots", str(folder)]
    failed = CliRunner().invoke(cli, command)
    assert isinstance(failed.exception, surfcast.SurfCastError)
    assert "--update" in str(failed.exception)
    assert "main.my/best: no snapshot" in failed.stdout
    assert "  +paid_for\n  +luck\n" in failed.stdout

    assert CliRunner().invoke(cli, [*command, "--only", "grades"]).exit_code == 0
    updated = CliRunner().invoke(cli, [*command, "--only", "my/*", "--update"])
    assert "Updated 1 of 1" in updated.stdout and (folder / "main.gone.snapshot.csv").exists()
    with pytest.raises(surfcast.InputError, match="Did you mean 'grades'"):
        surfcast.regress(folder, db=empty_db, only="gradess")

    assert CliRunner().invoke(cli, [*command, "--update"]).exit_code == 0
    assert {check.status for check in surfcast.regress(folder, db=empty_db)} == {"same"}
    assert (folder / "notes.2024.csv").read_text() == "mine"


def test_a_changed_row_is_shown_under_its_header():
    old, new = ["a,b", "1,2", "3,4", "5,6"], ["a,b", "1,2", "3,5", "5,7"]
    assert regress._changed_rows(old, new) == [" a,b", "-3,4", "+3,5", "-5,6", "+5,7"]
    assert regress._changed_rows(old, new[:3]) == [" a,b", "-3,4", "-5,6", "+3,5"]


def test_no_snapshot_is_empty():
    files = regress.PACKAGED_SNAPSHOTS.iterdir()
    empty = [file.name for file in files if file.read_text().count("\n") < 2]
    assert empty == [], "add rows to the fixture"


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(surfcast.InputError, match="not a folder of snapshots"):
        surfcast.regress(tmp_path / "nowhere")
