"""Installed copies, used from outside the checkout."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.slow


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def install(requirement, folder):
    """With uv, because pip takes minutes to unpack the dependencies."""
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    run(sys.executable, "-m", "uv", "pip", "install", "--python", "venv", requirement, cwd=folder)


def grade_reference(folder, *options):
    done = run("venv/bin/surfcast", "grade", "reference", "--json", *options, cwd=folder)
    grade = json.loads(done.stdout)
    assert (grade["data"], grade["gate_open"], grade["runs"]["failed"]) == ("synthetic", True, 0)
    assert grade["forecast_skill"] > 0
    return grade, done.stderr


def test_a_wheel_built_from_the_sdist(tmp_path):
    run("git", "clone", "--quiet", ROOT, "source", cwd=tmp_path)
    run(sys.executable, "-m", "build", "--outdir", "dist", "source", cwd=tmp_path)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    packed = zipfile.ZipFile(wheel).namelist()
    top_level = {name.split("/")[0] for name in packed}
    assert {name for name in top_level if not name.endswith(".dist-info")} == {
        "surfcast",
        "tropical_cyclone_forecasting.py",
    }
    tracked = run("git", "ls-files", "surfcast", cwd=tmp_path / "source").stdout.split()
    assert [name for name in tracked if "." in name and name not in packed] == []

    install(wheel, tmp_path)
    # This ocean is from a random seed, so only what holds on any ocean is asserted of it.
    _, notices = grade_reference(tmp_path)
    assert "a synthetic one is made: surfcast-demo.duckdb" in notices
    assert not (tmp_path / "surfcast.duckdb").exists()


def test_an_install_from_a_git_url(tmp_path, demo_db):
    install(f"git+{ROOT.as_uri()}", tmp_path)
    run("venv/bin/surfcast", "init", cwd=tmp_path)
    grade, _ = grade_reference(tmp_path, "--db", demo_db)
    assert grade["software"] == 1
