import json

import pytest

from surfcast.episode import TOOLS
from tests.episode.support import needs_sandbox

pytestmark = needs_sandbox


@pytest.fixture
def ok(shared_episode):
    def call(name, **arguments):
        result = shared_episode.call(name, arguments)
        assert not result.is_error, result.text
        return result.text

    return call


@pytest.fixture
def refused(shared_episode):
    def call(name, **arguments):
        result = shared_episode.call(name, arguments)
        assert result.is_error, result.text
        return result.text

    return call


def test_schemas_stand_alone():
    text = json.dumps([tool.as_function() for tool in TOOLS])
    assert "$ref" not in text and "$defs" not in text
    edits = {tool.name: tool for tool in TOOLS}["multi_edit"].parameters["properties"]["edits"]
    assert edits["items"]["required"] == ["old_string", "new_string"]


def test_bash_gives_both_streams_and_the_exit_code(ok, refused):
    assert refused("bash", command="pwd; echo oops >&2; exit 3") == "/workspace\noops\n(exit 3)"
    assert ok("bash", command="cat; echo no input") == "no input\n(exit 0)"


def test_a_megabyte_goes_through_unchanged(ok):
    content = "ʻokina $(x) `y` 'z' \\ \r\n" * 40_000
    ok("write", file_path="new/folder/a.txt", content=content)
    script = f"cat > /tmp/b.txt <<'EOF'\n{content}EOF\ncmp /tmp/b.txt new/folder/a.txt"
    assert ok("bash", command=f"{script} && wc -c < /tmp/b.txt").split()[0] == "1000000"


def test_read_numbers_lines_from_the_offset(ok):
    ok("write", file_path="lines.txt", content="a\nb\nc\nd\n")
    shown = ok("read", file_path="/workspace/lines.txt", offset=2, limit=2)
    assert shown == "     2\tb\n     3\tc\n[the file has 4 lines]"


def test_edits_are_exact_and_all_or_nothing(ok, refused):
    ok("write", file_path="e.py", content="x = 1\nx = 1\ny = .*\n")
    assert "2 times" in refused("edit", file_path="e.py", old_string="x = 1", new_string="")
    ok("edit", file_path="e.py", old_string="x", new_string="z", replace_all=True)
    good, bad = {"old_string": ".*", "new_string": "\\1"}, {"old_string": "x", "new_string": ""}
    assert "Edit 2" in refused("multi_edit", file_path="e.py", edits=[good, bad])
    ok("multi_edit", file_path="e.py", edits=[good, {"old_string": "y = \\", "new_string": "w = "}])
    assert ok("bash", command="cat e.py") == "z = 1\nz = 1\nw = 1\n(exit 0)"


def test_finding_files_and_lines(ok, refused):
    ok("bash", command="mkdir -p s/t; echo 'hs = 1' | tee s/a.py s/t/b.py s/c.txt; ln -s a.py s/l")
    assert ok("glob", pattern="*.py", path="s") == "s/a.py\ns/t/b.py"
    assert ok("glob", pattern="s/*.py") == "s/a.py"
    assert ok("glob", pattern="/workspace/s/t/**") == "/workspace/s/t/b.py"
    assert ok("grep", pattern=r"h[st] = \d", path="s", include="*.txt") == "s/c.txt:1:hs = 1"
    assert ok("grep", pattern="absent", path="s") == "No matches."
    assert ok("ls", path="s", ignore=["*.txt"]) == "a.py  7 B\nl -> a.py\nt/"
    assert "regular expression" in refused("grep", pattern="(")


def test_what_is_not_text_is_refused_at_once(ok, refused):
    ok("bash", command="mkfifo /tmp/pipe")
    assert "not text" in refused("read", file_path="/data/sample/spots.parquet")
    assert "not a regular file" in refused("read", file_path="/tmp/pipe")
    assert "not a regular file" in refused("write", file_path="/tmp/pipe", content="x")
    assert "No such file" in refused("read", file_path="absent")
    assert "null" in refused("read", file_path="a\0b")


def test_the_agents_own_modules_do_not_reach_the_file_tools(ok):
    ok("write", file_path="json.py", content="raise SystemExit('shadowed')")
    assert "json.py" in ok("ls")


def test_todos_are_echoed(ok):
    assert ok("todo_write", todos=[{"content": "Fit"}]) == "[pending] [medium] Fit"


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("bsh", {}, "Did you mean 'bash'"),
        ("bash", {}, "command: Field required"),
        ("bash", {"command": "true", "timeout": -1}, "timeout"),
        ("bash", '{"command": "true", "timeout": NaN}', "timeout"),
        ("bash", '{"command": ', "not JSON"),
        ("bash", "[" * 100_000, "not JSON"),
        ("bash", "[1]", "JSON object"),
        ("submit", {"reward": 1}, "reward: Extra inputs"),
    ],
    ids=range(8),
)
def test_a_bad_call_is_explained_and_ends_nothing(shared_episode, name, arguments, words):
    result = shared_episode.call(name, arguments)
    assert result.is_error and words in result.text
    assert not shared_episode.finished
