import logging
import sys
from subprocess import CompletedProcess

import pytest

from surfcast import cli


@pytest.fixture
def command(monkeypatch, capsys, caplog, tmp_path):
    """Runs the command line in this process, in a folder of the test's own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "_set_up_process", lambda: None)
    # These two put the logger back as it was.
    monkeypatch.setattr(logging.getLogger("surfcast"), "handlers", [])
    caplog.set_level(logging.INFO, "surfcast")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["surfcast", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return CompletedProcess(arguments, ending.value.code or 0, *capsys.readouterr())

    return run
