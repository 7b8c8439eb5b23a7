"""The SQL of the other environments, each of which has a folder of its own under sql/.

An environment's first version of its rules installs into a schema named after the folder. Later
versions are laid over it, as the surf rules are. Any of them may call the formulas in
sql/proper_scores/, which its digest then covers.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from surfcast.archive.installer.definitions import Definition, in_order, parse_folder, reached
from surfcast.archive.installer.versions import Layers, digest_of
from surfcast.archive.resources import listed_versions


def shared_formulas() -> dict[str, Definition]:
    return parse_folder("proper_scores/")


@dataclass(frozen=True, kw_only=True)
class EnvironmentVersion(Layers):
    area: str

    @property
    def schema(self) -> str:
        return f"{self.area}_{self.name}" if self.parent else self.area

    def _is_shared(self, short_name: str) -> bool:
        """The tables are in the first version's schema."""
        return not self.layers(short_name)

    @property
    def definitions(self) -> dict[str, Definition]:
        """A later version's schema needs only its own SQL, and what that reads."""
        if not self.parent:
            return {each.name: each for each in self.own.values()}
        roots = [f"{self.schema}.{name}" for name in ("rewards", *self.own)]
        needed = {name for root in roots for name in reached(root, self.resolved)}
        return {name: each for name, each in self.resolved.items() if name in needed}

    @property
    def formulas(self) -> dict[str, Definition]:
        """The shared formulas that it calls."""
        read = {name for definition in self.resolved.values() for name in definition.reads}
        return {name: each for name, each in shared_formulas().items() if name in read}

    @property
    def digest(self) -> str:
        return digest_of([*self.resolved.values(), *self.formulas.values()], self.all_python)


@cache
def environment_versions(area: str) -> Mapping[str, EnvironmentVersion]:
    """The versions of the rules in one folder under sql/, oldest first."""
    parsed = parse_folder(f"{area}/")
    versions: dict[str, EnvironmentVersion] = {}
    for listed in listed_versions()[area]:
        parent = versions.get(listed.parent)
        schema = f"{area}_{listed.name}" if parent else area
        own = {each.short_name: each for each in parsed.values() if each.schema == schema}
        versions[listed.name] = EnvironmentVersion(
            listed.name, parent, listed.summary, own, listed.python, area=area
        )
    return versions


def environment_definitions(area: str) -> dict[str, Definition]:
    """Those of every version in one folder, in an order in which they can be created."""
    definitions: dict[str, Definition] = {}
    for version in environment_versions(area).values():
        definitions |= version.formulas | version.definitions
    return in_order(definitions)
