import json
import os
import subprocess

import pytest

from tests.episode.support import LOOPBACK_ONLY, small_archive, unprepared  # noqa: F401
from tests.support import ROOT


@pytest.fixture(scope="session")
def db(built_once):
    return small_archive(built_once)


@pytest.fixture(scope="module")
def offline(tmp_path_factory):
    """Variables under which Python cannot leave loopback. Any attempt fails the module's tests."""
    home = tmp_path_factory.mktemp("home")
    (home / "sitecustomize.py").write_text(LOOPBACK_ONLY)
    yield {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"],
        # Idle threads of numpy's would spin in every process.
        "OPENBLAS_NUM_THREADS": "1",
        "PYTHONPATH": f"{home}{os.pathsep}{ROOT}",
        "SCRIPTED_API_KEY": "none",
        "HF_HUB_OFFLINE": "1",
        "OPENREWARD_DISABLE_UPDATE_CHECK": "1",
    }
    assert not (home / "outside").exists()


@pytest.fixture
def run(offline, tmp_path):
    """Run a command offline. Returns the JSON that it left in ./out, if any."""

    def command(*arguments, **variables):
        (tmp_path / "tmp").mkdir(exist_ok=True)
        done = subprocess.run(
            [*map(str, arguments)],
            cwd=tmp_path,
            env={**offline, "TMPDIR": str(tmp_path / "tmp"), **variables},
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert list(tmp_path.glob("tmp/surfcast-*")) == []
        return json.loads((tmp_path / "out").read_text()) if (tmp_path / "out").exists() else None

    return command
