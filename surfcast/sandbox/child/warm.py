"""Pays, once in the template, for the imports and first calls that most programs would repeat."""

import gc
import importlib
import importlib.util
import os
import sys
from contextlib import suppress

from . import rehearsal

_STANDARD = """argparse bisect collections csv dataclasses datetime functools itertools json math
    pathlib statistics typing zoneinfo"""
_PYARROW = "numpy pyarrow pyarrow.compute pyarrow.dataset pyarrow.parquet"
_MODULES = {
    "numpy": "numpy numpy.random",
    "pandas": f"{_PYARROW} pandas",
    "pyarrow": _PYARROW,
    # Only ever imported. Once polars has run a query, a fork hangs on its thread pool.
    "polars": "polars",
    "scipy": """numpy numpy.random scipy.interpolate scipy.linalg scipy.ndimage scipy.optimize
        scipy.signal scipy.spatial scipy.special scipy.stats""",
    "sklearn": """joblib sklearn.cluster sklearn.compose sklearn.decomposition sklearn.ensemble
        sklearn.gaussian_process sklearn.impute sklearn.isotonic sklearn.linear_model
        sklearn.multioutput sklearn.neighbors sklearn.neural_network sklearn.pipeline
        sklearn.preprocessing sklearn.svm sklearn.tree""",
    "lightgbm": "lightgbm",
}


def preload(libraries: list[str]) -> list[str]:
    """Returns those that were found."""
    gc.disable()
    # Only the libraries that are allowed can be found.
    libraries = [name for name in libraries if importlib.util.find_spec(name)]
    for name in " ".join([_STANDARD, *(_MODULES[name] for name in libraries)]).split():
        # A library that cannot be imported fails again, in plain view, in the run that needs it.
        with suppress(Exception):
            importlib.import_module(name)
    rehearsal.rehearse(libraries)
    gc.enable()
    return libraries


def reseed() -> None:
    """Give a child its own random state. The `random` module sees to this by itself."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(int.from_bytes(os.urandom(4)))
