"""Which reader a file is for, judged by its content."""

from surfcast.datagen.sources import ndbc, unpack
from surfcast.datagen.sources.parsed import Parsed, ReadOptions, UnusableFileError


def parse(data: bytes, file_name: str, options: ReadOptions) -> Parsed:
    """Rows from a file's bytes, compressed or not. The name gives at most a station id."""
    try:
        return ndbc_only(unpack.decoded(unpack.expanded(data)), file_name, options)
    except UnusableFileError as error:
        error.file_name = file_name
        raise


def ndbc_only(text: str, file_name: str, options: ReadOptions) -> Parsed:
    if not ndbc.claims(text):
        raise UnusableFileError("its format is not recognised.")
    return ndbc.parse(text, file_name, options)
