"""What PROGRAM means, and that a built-in is an ordinary submission."""

import ast
import sys
from pathlib import Path

import pytest

from surfcast.contract import ALLOWED_LIBRARIES, Limits
from surfcast.errors import InputError
from surfcast.forecasters.built_ins import BUILT_INS, write_sources
from surfcast.forecasters.submissions import copy_of_own, is_built_in, require_program
from tests.submissions import program


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(InputError, match=r"no program at 'refrence'\. Did you mean 'reference'"):
        require_program("refrence")


def test_a_path_wins_over_a_built_in_and_says_so(empty_db, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    assert is_built_in("constant")
    program(Path("constant"), "mine")
    assert not is_built_in("constant")
    with copy_of_own("constant", empty_db, Limits()) as copy:
        assert (copy.folder / "forecast.py").read_text() == "mine"
    assert "not the built-in" in caplog.text


@pytest.mark.parametrize("name", BUILT_INS)
def test_a_built_in_imports_only_its_own_files_and_allowed_libraries(tmp_path, name):
    write_sources(name, tmp_path)
    allowed = {*sys.stdlib_module_names, *ALLOWED_LIBRARIES, "forecaster"}
    for file in tmp_path.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                assert {alias.name.split(".")[0] for alias in node.names} <= allowed
            elif isinstance(node, ast.ImportFrom) and not node.level:
                assert node.module.split(".")[0] in allowed
            elif isinstance(node, ast.ImportFrom):
                modules = [node.module] if node.module else [alias.name for alias in node.names]
                assert all(file.with_name(f"{module}.py").is_file() for module in modules)
