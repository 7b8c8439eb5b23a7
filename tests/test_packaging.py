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


def install_and_grade(requirement, folder):
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run("venv/bin/pip", "install", "--quiet", requirement, cwd=folder)
    done = run("venv/bin/surfcast", "grade", "reference", "--json", cwd=folder)
    assert "Building a synthetic one, surfcast-demo.duckdb" in done.stderr
    assert not (folder / "surfcast.duckdb").exists()
    grade = json.loads(done.stdout)
    assert (grade["software"], grade["data"], grade["runs"]["failed"]) == (1, "synthetic", 0)
    assert grade["forecast_skill"] > 0


def test_a_wheel_built_from_the_sdist(tmp_path):
    run("git", "clone", "--quiet", ROOT, "source", cwd=tmp_path)
    run(sys.executable, "-m", "build", "--outdir", "dist", "source", cwd=tmp_path)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    top_level = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {name for name in top_level if not name.endswith(".dist-info")} == {
        "surfcast",
        "tropical_cyclone_forecasting.py",
    }
    install_and_grade(wheel, tmp_path)


def test_an_install_from_a_git_url(tmp_path):
    install_and_grade(f"git+{ROOT.as_uri()}", tmp_path)
