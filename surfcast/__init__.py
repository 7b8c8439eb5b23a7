"""SurfCast grades programs that forecast surf at 66 Hawaiian breaks.

Start with `surfcast.grade("reference").reward`.
"""

from importlib.util import find_spec

import lazy_loader

from surfcast.contract import RELEASE

__version__ = RELEASE

# The names in __init__.pyi load on first use, so the command line starts without DuckDB or Arrow.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)

# verifiers looks for a taskset and its harness in the __all__ of a top-level package.
# Without it they cannot be imported, so they are not offered.
if not find_spec("verifiers"):
    __all__[:] = [name for name in __all__ if name not in ("SurfHarness", "SurfTaskset")]


def __dir__() -> list[str]:
    return __all__
