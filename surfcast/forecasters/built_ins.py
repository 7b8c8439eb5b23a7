"""The names of the built-in programs, and writing one's source out as a program's folder."""

import re
from pathlib import Path

from surfcast.contract import ENTRY_POINT

SOURCE_FOLDER = Path(__file__).parent.with_name("programs")
# From least informed to most, as `surfcast calibrate` lists them.
BUILT_INS = (
    "constant",
    "persistence",
    "passthrough",
    "climatology",
    "recent",
    "corrected",
    "reference",
    "tuned",
)
# The oracle holds what a world hides, so it is never written out, nor run for any other purpose.
ORACLE_NEEDS_A_WORLD = (
    "`oracle` knows what a world hides, so it can only be graded, and only on worlds. "
    "Try `surfcast grade oracle --task train_wild_0`."
)

_PACKAGE = "forecaster"
# Matches `from .module import name`, and `from . import module, another`.
_RELATIVE_IMPORT = re.compile(r"^from \.(?:(\w+) import| import ([\w, ]+))", re.MULTILINE)
_ENTRY = '''"""SurfCast's `{name}` program. The forecast itself is in {package}/{name}.py."""

from {package}.call import main
from {package}.{name} import forecast

if __name__ == "__main__":
    main(forecast, __file__)
'''


def _sources(name: str) -> dict[str, str]:
    """The text of a module of surfcast.programs, and of every one that it imports."""
    sources: dict[str, str] = {}
    waiting = [name]
    while waiting:
        module = waiting.pop()
        if module in sources:
            continue
        sources[module] = (SOURCE_FOLDER / f"{module}.py").read_text(encoding="utf-8")
        for from_module, whole_modules in _RELATIVE_IMPORT.findall(sources[module]):
            waiting += (from_module or whole_modules).split(", ")
    return sources


def write_sources(name: str, folder: Path) -> None:
    """Copy a built-in, with the helpers that it imports, into a submission folder."""
    (folder / _PACKAGE).mkdir(parents=True)
    for module, text in {"__init__": "", **_sources(name)}.items():
        (folder / _PACKAGE / f"{module}.py").write_text(text, encoding="utf-8")
    entry = _ENTRY.format(name=name, package=_PACKAGE)
    (folder / ENTRY_POINT).write_text(entry, encoding="utf-8")
