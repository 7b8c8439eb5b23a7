"""The first jobs in the manual, done as its pages tell them."""

import shutil

import pytest

from tests import manual
from tests.support import ROOT, needs_mounts
from tools.example import EXAMPLE

pytestmark = pytest.mark.slow


def python_of(text, folder, monkeypatch):
    monkeypatch.chdir(folder)
    names = {}
    exec(manual.blocks(text, "python")[0], names)
    return names


def test_writing_a_forecaster(demo_db, tmp_path, monkeypatch):
    monkeypatch.setenv("SURFCAST_DB", str(demo_db))
    page = manual.section("forecasting.md")
    manual.run_console(page, tmp_path)
    grade = python_of(page, tmp_path, monkeypatch)["grade"]
    # The starter's own skill in height is 0.107.
    assert grade.software == 1 and grade.channels["hs"].skill > 0.11


@needs_mounts
def test_training_an_agent(tmp_path, monkeypatch, capsys):
    page = manual.section("training.md")
    manual.run_console(page, tmp_path)
    names = python_of(page, tmp_path, monkeypatch)
    # The scripted agent does the same every time.
    assert names["advantages"] == [0, 0] and names["rewards"][0] > 0.35
    assert f"prints `{capsys.readouterr().out.strip()}`" in page


def test_bringing_data(tmp_path):
    page = manual.section("data.md", "Your first file")
    manual.save_files(page, tmp_path)
    manual.run_console(page, tmp_path)


def test_analysing_grades(tmp_path):
    shutil.copy(EXAMPLE, tmp_path)
    page = manual.section("analysis.md")
    manual.save_files(page, tmp_path)
    manual.run_console(page, tmp_path)
    assert "synthetic" in (tmp_path / "report.html").read_text()


def test_the_cyclone_desk(tmp_path, monkeypatch):
    page = manual.section("cyclone.md")
    manual.run_console(page, tmp_path)
    assert python_of(page, tmp_path, monkeypatch)["score"].functions["answered_share"] == 1


def test_a_first_change():
    manual.run_console(manual.section("development.md"), ROOT)


@needs_mounts
def test_asking_the_doctor(tmp_path):
    manual.run_console(manual.section("hosting.md"), tmp_path)
