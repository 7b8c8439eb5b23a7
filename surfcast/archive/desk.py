"""The versions of the cyclone desk's rules, laid over each other as the surf rules are."""

import csv
from collections.abc import Mapping
from functools import cache

from surfcast.archive.definitions import Definition, in_order, parse_files, reached
from surfcast.archive.resources import packaged_files
from surfcast.archive.versions import Layers


class DeskVersion(Layers):
    @property
    def schema(self) -> str:
        return f"cyclone_{self.name}" if self.parent else "cyclone"

    def _is_shared(self, short_name: str) -> bool:
        """The tables are in the first version's schema."""
        return not self.layers(short_name)

    @property
    def definitions(self) -> dict[str, Definition]:
        """A later version has the same samples, so its schema needs only what scores a reply."""
        if not self.parent:
            return {it.name: it for it in self.files.values()}
        needed = reached(f"{self.schema}.rewards", self._written)
        return {name: it for name, it in self._written.items() if name in needed}


@cache
def desk_versions() -> Mapping[str, DeskVersion]:
    texts = {path: it for path, it in packaged_files("sql").items() if path.startswith("cyclone/")}
    parsed, versions = parse_files(texts).values(), dict[str, DeskVersion]()
    for row in csv.DictReader(texts["cyclone/versions.csv"].splitlines()):
        name, parent = row["rules"], versions.get(row["parent"])
        schema = DeskVersion(name, parent, "", {}).schema
        files = {it.short_name: it for it in parsed if it.schema == schema}
        versions[name] = DeskVersion(name, parent, row["summary"], files)
    return versions


def desk_definitions() -> dict[str, Definition]:
    """Those of every version, in an order in which they can be created."""
    versions = desk_versions().values()
    return in_order({name: it for each in versions for name, it in each.definitions.items()})
