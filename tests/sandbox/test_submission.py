import os

import pytest

from surfcast.contract import Limits
from surfcast.errors import InputError
from surfcast.sandbox import snapshot, submission


def digest(program):
    with snapshot(program) as copy:
        return copy.sha256


def test_a_snapshot_is_a_private_copy_that_is_then_removed(write_program):
    folder = write_program("print(1)", helper="x = 1")
    for skipped in (".git", "__pycache__"):
        (folder / skipped).mkdir()
    with snapshot(folder) as copy:
        (folder / "forecast.py").write_text("changed")
        assert sorted(path.name for path in copy.folder.iterdir()) == ["forecast.py", "helper.py"]
        assert (copy.folder / "forecast.py").read_text() == "print(1)"
        assert copy.name == folder.name
    assert not copy.folder.parent.exists()


def test_the_hash_covers_names_and_contents_but_not_the_place(write_program, tmp_path):
    (tmp_path / "mine.py").write_text("1")
    assert digest(tmp_path / "mine.py") == digest(write_program("1"))
    programs = [
        write_program("1"),
        write_program("2"),
        write_program("1", a=""),
        write_program("1", b=""),
    ]
    assert len({digest(program) for program in programs}) == 4


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "link").symlink_to("forecast.py"), "symbolic link"),
        (lambda folder: (folder / "link").symlink_to(folder.parent), "symbolic link"),
        (lambda folder: os.mkfifo(folder / "pipe"), "special file"),
        (lambda folder: (folder / "forecast.py").unlink(), "is not a program"),
        (lambda folder: (folder / "big").write_bytes(bytes(1024)), "is over"),
        (lambda folder: folder.joinpath(*"d" * 21).mkdir(parents=True), "nested too deeply"),
        (lambda folder: [(folder / str(n)).touch() for n in range(30)], "over 30 files"),
    ],
)
def test_refusals(write_program, monkeypatch, spoil, message):
    monkeypatch.setattr(submission, "MAX_ENTRIES", 30)
    folder = write_program("1")
    spoil(folder)
    with pytest.raises(InputError, match=message), snapshot(folder, Limits(submission_bytes=1024)):
        pass


def test_a_missing_program_and_a_file_that_is_not_python(tmp_path):
    with pytest.raises(InputError, match="no program at"):
        digest(tmp_path / "absent")
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="is not a program"):
        digest(tmp_path / "notes.txt")


def test_a_file_swapped_for_a_link_during_the_copy_is_refused(write_program, tmp_path, monkeypatch):
    folder = write_program("1", helper="")
    (tmp_path / "secret").write_text("secret")
    lstat = os.lstat

    def swap_after_looking(name, **options):
        seen = lstat(name, **options)
        if name == "helper.py":
            (folder / name).unlink()
            (folder / name).symlink_to(tmp_path / "secret")
        return seen

    monkeypatch.setattr(os, "lstat", swap_after_looking)
    with pytest.raises(InputError, match="Cannot read"):
        digest(folder)
