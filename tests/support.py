"""Helpers that tests in several folders share."""

import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
REAL_DATA = Path(os.environ.get("SURFCAST_REAL_DATA", ROOT.parent / "shared" / "data"))

needs_real_data = pytest.mark.skipif(
    not REAL_DATA.is_dir(), reason="no real data files: set SURFCAST_REAL_DATA to their folder"
)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def surfcast(*arguments, cwd=None, env=None, **options):
    """Run the command line as a user would."""
    return subprocess.run(
        [sys.executable, "-m", "surfcast", *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=600,
        **options,
    )


needs_mounts = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")


def with_mounts(mounts, command):
    """Run a command where bubblewrap has made some folders small or read-only."""
    arguments = ["bwrap", "--dev-bind", "/", "/", *mounts, *command]
    return subprocess.run([*map(str, arguments)], capture_output=True, text=True, timeout=600)
