"""Connecting to Ray: as the caller left it, or at RAY_ADDRESS, or to a private local instance."""

import logging
import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from surfcast.errors import GraderError, InputError
from surfcast.folders import private_folder

_TOKEN_FILE = ".ray/auth_token"
_PRIVATE_INSTANCE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite the name, this is what keeps Ray on loopback on every system.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}

# A process has one connection, which is kept until the last block that uses it has ended.
_lock = threading.Lock()
_connection = ExitStack()
_open_blocks: set[object] = set()


@contextmanager
def connected(cores: int) -> Iterator[Any]:
    """The module `ray`, connected. If this starts a private instance, it has that many cores."""
    try:
        import ray
    except ImportError as error:
        raise InputError('The ray executor needs Ray: pip install -e ".[ray]".') from error
    block = object()
    with _lock:
        if not ray.is_initialized():
            _connection.enter_context(_new_connection(ray, cores))
        _open_blocks.add(block)
    try:
        yield ray
    finally:
        with _lock:
            _open_blocks.remove(block)
            if not _open_blocks:
                _connection.close()


@contextmanager
def _new_connection(ray: Any, cores: int) -> Iterator[None]:
    with ExitStack() as resources:
        address = os.environ.get("RAY_ADDRESS")
        # To Ray, "local" means a new instance.
        if address and address != "local":
            _join(ray, address)
        else:
            # Ray's socket paths have little room for a long TMPDIR.
            _start(ray, cores, resources.enter_context(private_folder(Path("/tmp"))))
        resources.callback(ray.shutdown)
        yield


def _init(ray: Any, **options: Any) -> None:
    # Under `uv run`, Ray would send the working folder to every worker, with any archive in it.
    # Its first releases with which SurfCast works do not have the setting.
    sends_folder = "ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV"
    with mock.patch(sends_folder, False, create=True):
        ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)


def _join(ray: Any, address: str) -> None:
    try:
        # Ray would retry a wrong address for many minutes.
        target = urlsplit(address if "://" in address else f"//{address}")
        if target.port:
            socket.create_connection((target.hostname, target.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Ray cluster answers at {address}: correct RAY_ADDRESS, or unset it."
        ) from error
    try:
        _init(ray, address=address)
    except (OSError, RuntimeError, ValueError) as error:
        # Ray's own words name a missing token, or versions of Ray or Python that differ.
        raise InputError(
            f"Cannot join the Ray cluster that RAY_ADDRESS names, {address}. Ray says: {error}"
        ) from error


def _keep_token_in_memory() -> None:
    """Given no token for its instance, Ray would make one and leave it in the home folder."""
    if "RAY_AUTH_TOKEN_PATH" not in os.environ and not Path.home().joinpath(_TOKEN_FILE).exists():
        # It stays set, because Ray reads its token only once in a process.
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))


def _start(ray: Any, cores: int, folder: Path) -> None:
    _keep_token_in_memory()
    # Even with the dashboard and usage statistics off, Ray starts an API server that asks cloud
    # metadata addresses where it is running. No option prevents that, and actors do not need it.
    with (
        mock.patch.dict(os.environ, _PRIVATE_INSTANCE),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        try:
            _init(
                ray,
                address="local",
                num_cpus=cores,
                num_gpus=0,
                # Detecting a TPU also asks a metadata address.
                resources={"TPU": 0},
                object_store_memory=512 * 1024**2,
                include_dashboard=False,
                _temp_dir=str(folder),
            )
        except Exception as error:  # Ray raises the base class
            reason = str(error).partition("\n")[0]
            raise GraderError(
                f"Ray did not start ({reason}). Leave out --executor ray to grade without it."
            ) from error
