"""What this feature offers to users and to other features."""

from surfcast.data.archives import init, spots
from surfcast.data.catalog import add_to_catalog, catalog_of, read_catalog, remove_from_catalog
from surfcast.data.coverage import coverage
from surfcast.data.export import data_dictionary, export
from surfcast.data.fetch import check_sources, estimate_fetch, fetch
from surfcast.data.hindsight import hindsight
from surfcast.data.ingest import IngestReport, ingest
from surfcast.data.undo import undo

__all__ = [
    "IngestReport",
    "add_to_catalog",
    "catalog_of",
    "check_sources",
    "coverage",
    "data_dictionary",
    "estimate_fetch",
    "export",
    "fetch",
    "hindsight",
    "ingest",
    "init",
    "read_catalog",
    "remove_from_catalog",
    "spots",
    "undo",
]
