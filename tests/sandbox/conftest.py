import textwrap
from unittest import mock

import pytest

from surfcast.contract import Limits
from surfcast.sandbox import INPUT_DIR, Job, RunOptions, policy, snapshot

MB = 1024**2
SMALL = Limits(memory_bytes=200 * MB, output_bytes=MB, scratch_bytes=4 * MB)


@pytest.fixture(scope="session")
def write_program(tmp_path_factory):
    def write(source, **helpers):
        folder = tmp_path_factory.mktemp("program")
        for name, text in {"forecast": source, **helpers}.items():
            (folder / f"{name}.py").write_text(textwrap.dedent(text))
        return folder

    return write


@pytest.fixture(scope="session")
def open_bare(write_program):
    """Opens an executor that has no library unless it is given one, and so starts quickly."""

    def open_(**options):
        libraries = policy.installed_files if "libraries" in options else lambda _: {}
        with (
            snapshot(write_program("")) as nothing,
            mock.patch.object(policy, "installed_files", libraries),
        ):
            return RunOptions(**{"jobs": 2, "limits": SMALL, **options}).open([nothing])

    return open_


@pytest.fixture(scope="session")
def without_the_kernel():
    """A context in which an executor finds the binding of seccomp missing."""
    find = policy.module_path
    return lambda: mock.patch.object(
        policy, "module_path", lambda name: None if name == "seccompy" else find(name)
    )


@pytest.fixture(scope="session")
def bare(open_bare):
    with open_bare() as executor:
        yield executor


@pytest.fixture(scope="session")
def audit_only(open_bare, without_the_kernel):
    with without_the_kernel():
        executor = open_bare(require_isolation=False)
    with executor:
        yield executor


@pytest.fixture(scope="session")
def warm():
    with RunOptions(jobs=1).open() as executor:
        yield executor


@pytest.fixture
def inputs(tmp_path):
    folder = tmp_path / "inputs"
    folder.mkdir()
    (folder / "given.txt").write_text("given")
    return folder


@pytest.fixture
def run_all(write_program, inputs):
    """Runs a program once for each argument. It gets the input folder, then that argument."""

    def run(executor, source, arguments, variant=False, **helpers):
        jobs = [Job((INPUT_DIR, str(argument)), inputs, variant) for argument in arguments]
        with snapshot(write_program(source, **helpers)) as submission:
            return list(executor.run(submission, jobs))

    return run


@pytest.fixture
def run(run_all):
    def run_once(executor, source, argument="", **options):
        return run_all(executor, source, [argument], **options)[0]

    return run_once
