"""The DuckDB instance that an archive is attached to."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from surfcast.archive.leftovers import spill_folder


def _start(spill_dir: Path) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        config={"autoinstall_known_extensions": False, "temp_directory": str(spill_dir)}
    )


def reset_settings(connection: duckdb.DuckDBPyConnection) -> None:
    """Undo `limit_memory`, whose settings belong to the whole instance."""
    connection.execute("reset memory_limit; reset preserve_insertion_order")


@contextmanager
def _passing_on_ctrl_c() -> Iterator[None]:
    """DuckDB reports one that comes during a query as a RuntimeError, with no cause."""
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


@contextmanager
def single_use_connection() -> Iterator[duckdb.DuckDBPyConnection]:
    with _passing_on_ctrl_c(), spill_folder() as spill_dir, _start(spill_dir) as connection:
        yield connection


class Engine:
    """One instance for many blocks on one archive, since starting it costs more than most blocks.

    Between blocks it holds no lock, table or setting. It is not for users' SQL, which could leave
    any of those.
    """

    def __init__(self, spill_dir: Path) -> None:
        self._spill_dir = spill_dir
        self._instance: duckdb.DuckDBPyConnection | None = None
        self._lock = threading.RLock()

    @contextmanager
    def connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._lock, _passing_on_ctrl_c():
            instance = self._instance = self._instance or _start(self._spill_dir)
            try:
                with instance.cursor() as connection:
                    yield connection
                instance.execute("detach database if exists archive")
                reset_settings(instance)
            except BaseException:
                # Whatever state the failure left, this lets go of the file.
                self.close()
                raise

    def close(self) -> None:
        with self._lock:
            if self._instance:
                self._instance.close()
                self._instance = None
