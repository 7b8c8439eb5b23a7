"""The files under sql/, parsed: what each defines, what it reads, and their install order."""

import hashlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath

import sqlglot
from sqlglot import exp

from surfcast.archive.resources import packaged_files
from surfcast.errors import GraderError

# Any other table function, such as query_table or read_parquet, could read a table unseen.
_ROW_GENERATORS = {"range", "generate_series", "unnest", "json_each"}


@dataclass(frozen=True)
class Definition:
    """One view or macro."""

    name: str
    kind: str
    path: str
    text: str
    tree: exp.Create
    reads: frozenset[str]

    @property
    def description(self) -> str:
        """The file's opening comment."""
        lines = itertools.takewhile(lambda line: line.startswith("--"), self.text.splitlines())
        return " ".join(line.removeprefix("--").strip() for line in lines)

    @property
    def digest(self) -> str:
        canonical = self.tree.sql(dialect="duckdb", comments=False, normalize=True)
        return hashlib.sha256(canonical.encode()).hexdigest()


def _name_for(path: str) -> str:
    file = PurePosixPath(path)
    area, second = file.parts[:2]
    schema = {"rules": f"rules_{second}", "analysis": "main"}.get(area, area)
    return f"{schema}.{file.stem}"


def relation_name(table: exp.Table) -> str:
    """The name of a table, view or table macro in a from clause, with its schema if it has one."""
    name = table.name or table.this.name or table.this.sql_name()
    return (f"{table.db}.{name}" if table.db else name).lower()


def _steps(node: exp.Expr) -> Iterator[str]:
    """The names of the CTEs in scope at `node`. One sees only those before it, unless recursive."""
    while parent := node.parent:
        if isinstance(parent, exp.With):
            last = None if parent.recursive else node.index
            yield from (step.alias.lower() for step in parent.expressions[:last])
        elif (clause := parent.args.get("with_")) and clause is not node:
            yield from (step.alias.lower() for step in clause.expressions)
        node = parent


def _references(tree: exp.Create, path: str) -> Iterator[str]:
    own_name = tree.this.find(exp.Table)
    for table in tree.find_all(exp.Table):
        if table is own_name:
            continue
        name = relation_name(table)
        if table.db:
            yield name
        elif name not in (_ROW_GENERATORS if isinstance(table.this, exp.Func) else _steps(table)):
            raise GraderError(f"sql/{path} reads {name} without naming its schema.")
    for call in tree.find_all(exp.Dot):
        if isinstance(call.expression, exp.Anonymous) and isinstance(call.this, exp.Identifier):
            yield f"{call.this.name}.{call.expression.name}".lower()


def parse_definition(path: str, text: str) -> Definition:
    """Parse one file. Whatever could hide what it reads is an error."""
    try:
        tree, *rest = (each for each in sqlglot.parse(text, dialect="duckdb") if each)
    except sqlglot.errors.SqlglotError as error:
        raise GraderError(f"sql/{path} does not parse: {error}") from error
    if not isinstance(tree, exp.Create) or tree.find(exp.Command) or tree.expression is None:
        raise GraderError(f"sql/{path} is not a view or macro that sqlglot can see into.")
    if not all(isinstance(each, exp.Comment | exp.Semicolon) for each in rest):
        raise GraderError(f"sql/{path} must define one view or macro, and only comment after it.")
    name = _name_for(path)
    if relation_name(tree.this.find(exp.Table)) != name:
        raise GraderError(f"sql/{path} must define {name}.")
    kind = str(tree.kind).lower() + (" table" if tree.find(exp.ReturnsProperty) else "")
    return Definition(name, kind, path, text, tree, frozenset(_references(tree, path)))


def _require_qualified_macros(definitions: Mapping[str, Definition]) -> None:
    """A bare macro name resolves in the caller's schema, and hides what the macro reads."""
    macros = {it.name.partition(".")[2] for it in definitions.values() if it.kind == "macro"}
    for definition in definitions.values():
        for call in definition.tree.find_all(exp.Anonymous):
            if call.name.lower() in macros and not isinstance(call.parent, exp.Dot | exp.Table):
                raise GraderError(
                    f"sql/{definition.path} calls {call.name} without naming its schema."
                )


def parse_definitions(files: Mapping[str, str]) -> dict[str, Definition]:
    """Definitions by name, each after everything that it reads."""
    found: dict[str, Definition] = {}
    for path, text in files.items():
        if path.endswith(".sql"):
            definition = parse_definition(path, text)
            if found.setdefault(definition.name, definition) is not definition:
                raise GraderError(f"{definition.name} is defined twice under sql/.")
    _require_qualified_macros(found)
    graph = {name: sorted(each.reads & found.keys()) for name, each in found.items()}
    try:
        return {name: found[name] for name in TopologicalSorter(graph).static_order()}
    except CycleError as error:
        raise GraderError(f"These read each other: {', '.join(error.args[1])}.") from error


@cache
def packaged_definitions() -> dict[str, Definition]:
    return parse_definitions(packaged_files("sql"))
