"""Reading files or data frames of forecasts, and sorting their rows under labels."""

import hashlib
import logging
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from surfcast.datagen.lookup import Catalog
from surfcast.datagen.sources import detect, unpack
from surfcast.datagen.sources.options import checked_options
from surfcast.datagen.sources.parsed import FileRows, ReadOptions, listed, naming_file, quoted
from surfcast.datagen.tables import sheets
from surfcast.datagen.tables.forecasts import read_forecasts
from surfcast.errors import InputError
from surfcast.names import require_label

logger = logging.getLogger("surfcast")

MAX_MODELS = 50


@dataclass(frozen=True)
class Offered:
    """The rows of some tables, as `read_forecasts` gives them."""

    # Each row has a `file_number`, which is the place of its table in `file_names`, from 1.
    rows: pl.DataFrame
    file_names: Sequence[str]
    # What identifies the tables as they were read.
    identity: bytes

    @property
    def name(self) -> str:
        """The label of rows that have no other."""
        return self.file_names[0]

    @property
    def models(self) -> list[str]:
        """The models that its rows name. Rows that name none take the table's name."""
        if "model" not in self.rows:
            return []
        return self.rows["model"].fill_null(self.name).unique(maintain_order=True).to_list()

    def by_label(self, label: str | None, held: Collection[str] = ()) -> dict[str, "Offered"]:
        """Each model's rows under its own name, or under `label/name` if there is a label.

        A lone model takes the label itself, unless `label/name` is among those already `held`.
        """
        models = self.models
        if len(models) > MAX_MODELS:
            raise InputError(
                f"The table has {len(models):,} models ({listed(models)}), and the limit is "
                f"{MAX_MODELS}. Pick some with --where, or leave their column out with "
                "--column NAME=."
            )
        if not models or (label and len(models) == 1 and f"{label}/{models[0]}" not in held):
            return {label or self.name: self}
        parts = {}
        rows = self.rows.with_columns(pl.col("model").fill_null(self.name))
        for (model,), own_rows in rows.partition_by("model", as_dict=True).items():
            name = f"{label}/{model}" if label else str(model)
            try:
                require_label(name)
            except InputError as error:
                raise InputError(f"The model {quoted(model)} cannot be a label. {error}") from None
            # Several models of one file are different submissions.
            identity = self.identity + name.encode() if len(models) > 1 else self.identity
            parts[name] = Offered(own_rows, self.file_names, identity)
        return parts


def _is_path(table: object) -> bool:
    return isinstance(table, str | os.PathLike)


def _name(table: Any) -> str:
    """A file's name, with any bytes that are not text replaced so that it can be stored."""
    return str(table).encode(errors="replace").decode() if _is_path(table) else "data frame"


def require_tables(tables: Sequence[Any], label: str | None) -> None:
    """Refuse what can be seen to be wrong before an archive is opened or built."""
    if not tables:
        raise InputError("Name at least one file of forecasts.")
    require_label(label)
    for table in tables:
        if _is_path(table) and not Path(table).expanduser().exists():
            raise InputError(f"There is no file {_name(table)}. Check the path.")


def _read(table: Any, options: ReadOptions) -> tuple[FileRows, bytes]:
    """The rows of a file or data frame, and a digest of it."""
    with naming_file(_name(table)):
        if _is_path(table):
            data = unpack.read_bytes(Path(table).expanduser())
            return detect.parse_forecasts(data, options), hashlib.sha256(data).digest()
        sheet = sheets.from_frame(table, options)
        digest = sheet.rows.frame.hash_rows().to_numpy().tobytes()
        return read_forecasts(sheet, options), digest


def read_tables(tables: Sequence[Any], catalog: Catalog, read_options: dict[str, Any]) -> Offered:
    """Read the tables as one. The options are those of `ingest`."""
    options = checked_options(**read_options, catalog=catalog)
    frames, digests = [], []
    # A month of daily files would otherwise give each note thirty times.
    first_file_with: dict[str, str] = {}
    for number, table in enumerate(tables, 1):
        rows, digest = _read(table, options)
        frames.append(rows.frame.with_columns(file_number=number))
        digests.append(digest)
        for note in rows.notes:
            first_file_with.setdefault(note, _name(table))
    for note, name in first_file_with.items():
        logger.info("%s: %s", name, note)
    identity = b"".join([*sorted(digests), repr(options.given()).encode()])
    return Offered(pl.concat(frames, how="diagonal"), list(map(_name, tables)), identity)
