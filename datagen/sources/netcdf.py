"""NetCDF files. The libraries that read them are an extra, and are imported on the first file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from surfcast.datagen.sources.parsed import Parsed, ReadOptions, UnusableFileError, quoted
from surfcast.datagen.tables.sheets import Sheet

if TYPE_CHECKING:
    import xarray as xr


def claims(data: bytes) -> bool:
    return data.startswith((b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF"))


@contextmanager
def _opened(data: bytes) -> Iterator["xr.Dataset"]:
    try:
        from surfcast.datagen.sources.cf.decode import opened
    except ImportError as error:
        raise UnusableFileError(
            f"it is NetCDF, and reading that needs {error.name}, which is not installed. In "
            'SurfCast\'s folder, run: pip install -e ".[netcdf]"'
        ) from None
    try:
        with opened(data) as dataset:
            yield dataset
    except UnusableFileError:
        raise
    except (OSError, RuntimeError) as error:
        raise UnusableFileError("it is truncated or damaged NetCDF. Download it again.") from error
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise UnusableFileError(
            f"it does not follow the CF conventions ({quoted(error)}). Save the series as CSV."
        ) from error


def parse(data: bytes, file_name: str, options: ReadOptions) -> Parsed:
    """The file's rows for the archive."""
    with _opened(data) as dataset:
        from surfcast.datagen.sources.cf import reader

        return reader.parse(dataset, file_name, options)


def as_sheet(data: bytes, options: ReadOptions) -> Sheet:
    """The file's rows as a table of forecasts to score."""
    with _opened(data) as dataset:
        from surfcast.datagen.sources.cf import reader

        return reader.forecast_sheet(dataset, options)
