"""Reading SQL files: which views and macros they define, and what each of those reads.

A file under sql/ is a chapter. It has a header comment, and then definitions with blank lines
between them. A file of a user's own rules holds one definition, and is named after it.
"""

import hashlib
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath

import sqlglot
from sqlglot import Token, TokenType, exp

from surfcast.archive.resources import packaged_files
from surfcast.errors import GraderError

_DIALECT = sqlglot.Dialect.get_or_raise("duckdb")
# Any other table function, such as query_table or read_parquet, could read a table unseen.
_ROW_GENERATORS = {"range", "generate_series", "unnest", "json_each"}


@lru_cache(maxsize=1024)
def tokens_in(text: str) -> list[Token]:
    return _DIALECT.tokenize(text)


@lru_cache(maxsize=1024)
def _statements_in(text: str) -> list[exp.Expr]:
    return [each for each in _DIALECT.parser().parse(tokens_in(text), text) if each]


def _digest(text: str) -> str:
    """A hash of the words alone. How sqlglot would write them differs between its releases."""
    words = []
    for token in tokens_in(text):
        if token.token_type.name.endswith("STRING"):
            words.append(repr(token.text))
        elif token.token_type != TokenType.SEMICOLON:
            words += token.text.lower().split()
    return hashlib.sha256(" ".join(words).encode()).hexdigest()


@dataclass(frozen=True)
class Definition:
    """One view or macro. `digest` is of its meaning: comments and layout do not count."""

    name: str
    kind: str
    path: str
    text: str
    reads: frozenset[str]
    digest: str

    @cached_property
    def tree(self) -> exp.Expr:
        return _statements_in(self.text)[0]

    @property
    def schema(self) -> str:
        return self.name.partition(".")[0]

    @property
    def short_name(self) -> str:
        return self.name.partition(".")[2]

    @property
    def description(self) -> str:
        """The comment above it."""
        lines = itertools.takewhile(lambda line: line.startswith("--"), self.text.splitlines())
        return " ".join(line.removeprefix("--").strip() for line in lines)


Definitions = Mapping[str, Definition]


def _schema_for(path: str) -> str:
    area, second = PurePosixPath(path).parts[:2]
    if area in ("analysis", "archive", "verification"):
        return "main"
    is_a_version = area == "rules" or re.fullmatch(r"v\d+", second)
    return f"{area}_{second}" if is_a_version else area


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


def tables_read(tree: exp.Expr) -> Iterator[exp.Table]:
    """What the from clauses name, other than their own steps and DuckDB's row generators."""
    for table in tree.expression.find_all(exp.Table):
        harmless = _ROW_GENERATORS if isinstance(table.this, exp.Func) else _steps(table)
        if table.db or relation_name(table) not in harmless:
            yield table


def _references(tree: exp.Expr, origin: str) -> Iterator[str]:
    for table in tables_read(tree):
        if not table.db and isinstance(table.this, exp.Func):
            raise GraderError(
                f"{origin} reads from {table.this.sql('duckdb').partition('(')[0].lower()}(). "
                "Name a macro's schema, and load a file into a table."
            )
        if not table.db:
            raise GraderError(
                f"{origin} reads {relation_name(table)} without naming its schema. Put the schema "
                "in front, as in main.spots."
            )
        yield relation_name(table)
    for call in tree.find_all(exp.Dot):
        if isinstance(call.expression, exp.Anonymous) and isinstance(call.this, exp.Identifier):
            yield f"{call.this.name}.{call.expression.name}".lower()


def parse_statement(origin: str, text: str) -> exp.Expr:
    """The one statement in `text`. `origin` says where it is, in errors."""
    try:
        tree, *rest = _statements_in(text) or [exp.Semicolon()]
    except sqlglot.errors.ParseError as error:
        at = error.errors[0]
        raise GraderError(
            f"{origin} does not parse at line {at['line']}, near {at['highlight']!r}. "
            "Correct the SQL there."
        ) from error
    except sqlglot.errors.SqlglotError as error:
        raise GraderError(f"{origin} does not parse: is a quote left open?") from error
    except RecursionError:
        raise GraderError(f"{origin} is nested too deeply. Split it into steps.") from None
    is_create = isinstance(tree, exp.Create) and tree.kind in ("VIEW", "MACRO", "FUNCTION")
    if not is_create or tree.find(exp.Command) or tree.expression is None:
        raise GraderError(
            f"{origin} is not a view or macro that sqlglot can see into, so what it reads "
            "cannot be checked. Write it as `create view` or `create macro` with a plain select."
        )
    if not all(isinstance(each, exp.Semicolon) for each in rest):
        raise GraderError(f"{origin} must define one view or macro, and nothing else.")
    return tree


def parse_definition(path: str, text: str, origin: str) -> Definition:
    """Parse one definition of the file at `path`. What could hide what it reads is an error."""
    tree = parse_statement(origin, text)
    name = relation_name(tree.this.find(exp.Table))
    kind = "view" if tree.args["kind"] == "VIEW" else "macro"
    overloads = tree.find_all(exp.MacroOverload)
    if tree.find(exp.ReturnsProperty) or any(each.args.get("is_table") for each in overloads):
        kind += " table"
    return Definition(name, kind, path, text, frozenset(_references(tree, origin)), _digest(text))


def chapter_header(text: str) -> str:
    return text.partition("\n\n")[0]


def parse_chapter(path: str, text: str) -> Iterator[Definition]:
    """The definitions of the chapter at `path` under sql/, in the order written."""
    header = chapter_header(text)
    line = header.count("\n") + 3
    for part in re.split(r"(?<=;\n)\n", text.removeprefix(f"{header}\n\n")):
        origin = f"The definition at line {line} of sql/{path}"
        definition = parse_definition(path, part, origin)
        if definition.schema != _schema_for(path):
            raise GraderError(f"{origin} must be in the schema {_schema_for(path)}.")
        yield definition
        line += part.count("\n") + 1


def require_qualified_macros(definition: Definition, macros: Collection[str], origin: str) -> None:
    """A bare macro name resolves in the caller's schema, and hides what the macro reads."""
    for call in definition.tree.find_all(exp.Anonymous):
        is_qualified = isinstance(call.parent, exp.Dot | exp.Table) and (
            isinstance(call.parent, exp.Table) or isinstance(call.parent.this, exp.Identifier)
        )
        if call.name.lower() in macros and not is_qualified:
            raise GraderError(
                f"{origin} calls {call.name} without naming its schema. Put the schema in front."
            )


def macro_names(definitions: Iterable[Definition]) -> set[str]:
    return {each.short_name for each in definitions if each.kind == "macro"}


def parse_files(files: Mapping[str, str]) -> dict[str, Definition]:
    """Every definition in these chapters, by name, in the order written."""
    found: dict[str, Definition] = {}
    for path, text in files.items():
        for definition in parse_chapter(path, text) if path.endswith(".sql") else ():
            if found.setdefault(definition.name, definition) is not definition:
                raise GraderError(f"{definition.name} is defined twice under sql/.")
    macros = macro_names(found.values())
    for definition in found.values():
        require_qualified_macros(definition, macros, f"sql/{definition.path}")
    return found


@cache
def parse_folder(folder: str) -> dict[str, Definition]:
    """The packaged definitions under one folder of sql/, such as "rules/v1/"."""
    files = packaged_files("sql")
    return parse_files({path: text for path, text in files.items() if path.startswith(folder)})


def in_order(definitions: Definitions) -> dict[str, Definition]:
    """Each after everything that it reads."""
    graph = {name: sorted(each.reads & definitions.keys()) for name, each in definitions.items()}
    try:
        return {name: definitions[name] for name in TopologicalSorter(graph).static_order()}
    except CycleError as error:
        raise GraderError(
            f"These read each other: {', '.join(error.args[1])}. Change one to break the circle."
        ) from error


def reached(name: str, definitions: Definitions) -> set[str]:
    """`name` and all that it reads, however indirectly."""
    found, waiting = set(), [name]
    while waiting:
        if (each := waiting.pop()) not in found:
            found.add(each)
            waiting += definitions[each].reads if each in definitions else ()
    return found
