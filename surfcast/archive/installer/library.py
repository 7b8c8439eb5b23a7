"""All the SQL that an archive is to have: each version of the rules, and the views over them."""

from collections.abc import Iterable, Sequence
from functools import cache

from surfcast.archive.installer.definitions import Definition, in_order, parse_folder
from surfcast.archive.installer.environments import environment_definitions, shared_formulas
from surfcast.archive.installer.table_macro import table_macro
from surfcast.archive.installer.versions import Version
from surfcast.archive.resources import listed_versions
from surfcast.contract import DEFAULT_RULES

# by_rules.NAME(rules, ...) is the macro NAME of whichever version its first argument names.
DISPATCH_SCHEMA = "by_rules"


@cache
def released_versions() -> dict[str, Version]:
    versions: dict[str, Version] = {}
    for listed in listed_versions()["rules"]:
        own = {each.short_name: each for each in parse_folder(f"rules/{listed.name}/").values()}
        parent = versions.get(listed.parent)
        versions[listed.name] = Version(listed.name, parent, listed.summary, own, listed.python)
    return versions


def _dispatcher(name: str, versions: Sequence[Version]) -> Definition:
    """The macro by_rules.NAME, which calls the macro NAME of the version that it is given."""
    macro = name.partition(".")[2]
    signature = released_versions()[DEFAULT_RULES].own[macro].tree.this
    arguments = ", ".join(argument.name for argument in signature.expressions)
    cases = " ".join(
        f"when '{version.name}' then {version.schema}.{macro}({arguments})" for version in versions
    )
    text = (
        f"-- The {macro} of the rules named, or of {DEFAULT_RULES} if they are not installed.\n"
        f"create macro {name}(rules, {arguments}) as "
        f"case rules {cases} else rules_{DEFAULT_RULES}.{macro}({arguments}) end;"
    )
    reads = frozenset(f"{version.schema}.{macro}" for version in versions)
    return Definition(name, "macro", "", text, reads, "")


def dispatchers(names: Iterable[str], versions: Sequence[Version]) -> dict[str, Definition]:
    """The macro for each of these names that is in the schema by_rules."""
    wanted = sorted(name for name in names if name.startswith(f"{DISPATCH_SCHEMA}."))
    return {name: _dispatcher(name, versions) for name in wanted}


def table_macros(versions: Sequence[Version]) -> dict[str, Definition]:
    macros = [table_macro(version) for version in versions]
    return {macro.name: macro for macro in macros}


def others(versions: Sequence[Version]) -> dict[str, Definition]:
    """Everything that is not a surf rule, in an order in which it can be created."""
    found = {name: each for name, each in parse_folder("").items() if each.schema == "main"}
    found |= shared_formulas()
    for area in sorted(listed_versions().keys() - {"rules"}):
        found |= environment_definitions(area)
    found |= dispatchers({name for each in found.values() for name in each.reads}, versions)
    return in_order(found) | table_macros(versions)


@cache
def packaged_definitions() -> dict[str, Definition]:
    """Everything that is installed in an archive with no rules of its own."""
    versions = [*released_versions().values()]
    definitions: dict[str, Definition] = {}
    for version in versions:
        definitions |= version.definitions
    return definitions | others(versions)
