"""The DuckDB file. Only this package connects to it, in short blocks."""

from surfcast.archive.blocks import create_if_missing, creating, reading, writing
from surfcast.archive.connect import Connection
from surfcast.archive.engine import Engine
from surfcast.archive.state import ArchiveInfo, archive_info, note_data_change

__all__ = [
    "ArchiveInfo",
    "Connection",
    "Engine",
    "archive_info",
    "create_if_missing",
    "creating",
    "note_data_change",
    "reading",
    "writing",
]
