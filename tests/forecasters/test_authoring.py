"""A newcomer's first hour: new, inputs, forecast."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

import surfcast as api
from surfcast.cli import cli
from tests.submissions import program
from tests.support import surfcast

RUN = ("--spot", "ehukai", "--issue-time", "2024-01-15T18:00Z")


@pytest.fixture
def starter(tmp_path):
    assert CliRunner().invoke(cli, ["new", str(tmp_path / "mine")]).exit_code == 0
    return tmp_path / "mine"


def test_the_starter_passes_the_checks_and_is_never_overwritten(starter, empty_db):
    assert api.check(starter, db=empty_db).software == 1
    with pytest.raises(api.InputError, match="already exists"):
        api.new(starter)


@pytest.mark.slow
def test_forecast_prints_what_the_program_gives_by_hand_on_its_inputs(starter, demo_db, tmp_path):
    assert surfcast("inputs", *RUN, tmp_path / "in", "--db", demo_db).returncode == 0
    by_hand = [sys.executable, starter / "forecast.py", *RUN, "--input-dir", tmp_path / "in"]
    expected = json.loads(subprocess.check_output(by_hand))["hours"]

    plot = tmp_path / "plot.svg"
    done = surfcast("forecast", starter, *RUN, "--db", demo_db, "--json", "--plot", plot)
    assert json.loads(done.stdout)["hours"] == [
        hour | {"time": hour["time"].replace("+00:00", "Z")} for hour in expected
    ]
    assert "synthetic data, forecast guidance" in plot.read_text()

    with pytest.raises(api.InputError, match="already holds other files"):
        api.write_inputs(starter, spot="ehukai", issue_time=RUN[3], db=demo_db)


def test_a_failed_forecast_shows_its_traceback(demo_db, tmp_path):
    done = surfcast("forecast", program(tmp_path / "p", "\n\n1 / 0"), *RUN, "--db", demo_db)
    assert (done.returncode, done.stdout) == (1, "")
    assert 'forecast.py", line 3' in done.stderr
    assert done.stderr.endswith("error: The run failed: exited 1.\n")
