"""A proof, from the SQL's syntax, that programs reach observations only through the leakage cut.

A feed is any rule view named `input_*`. Following what a feed reads must end at tables that hold
no observations, or at a cut: one plain select over one observation source and the issue times,
filtered by `is_visible`. Beneath a cut, a row may depend only on rows known before it.
"""

from collections.abc import Iterator, Mapping

from sqlglot import exp, parse_one

from surfcast.archive.definitions import Definition, relation_name
from surfcast.errors import LeakageError

_OBSERVATIONS = {"main.buoys", "main.winds", "main.surf_reports"}
# Guidance has a cut of its own, which assert_no_leakage checks on every folder.
_SAFE_TABLES = {"main.spots", "main.tides", "main.guidance", "main.grade_runs"}
_KNOWN_ORDER = parse_one("greatest(observed_at, available_at)", dialect="duckdb")

Definitions = Mapping[str, Definition]


def _reached(name: str, definitions: Definitions) -> set[str]:
    """`name` and all that it reads, however indirectly."""
    reads = definitions[name].reads if name in definitions else ()
    return {name}.union(*(_reached(each, definitions) for each in reads))


def _is_safe(name: str, definitions: Definitions) -> bool:
    return _reached(name, definitions) - definitions.keys() <= _SAFE_TABLES


def _conditions(select: exp.Select) -> Iterator[exp.Expr]:
    """The conditions that every row of the select meets."""
    clauses = [join.args.get("on") for join in select.args.get("joins", [])]
    if where := select.args.get("where"):
        clauses.append(where.this)
    for clause in filter(None, clauses):
        yield from clause.flatten() if isinstance(clause, exp.And) else [clause]


def _looks_back(window: exp.Window) -> bool:
    if window.args.get("alias"):
        return not window.args.get("order") and not window.args.get("spec")
    order, frame = window.args.get("order"), window.args.get("spec")
    return (
        order is not None
        and order.expressions[0].this == _KNOWN_ORDER
        and not order.expressions[0].args.get("desc")
        and (frame is None or "following" not in frame.sql().lower())
    )


def _is_causal(definition: Definition) -> bool:
    """Whether each row comes from one source row and, at most, from rows known before it."""
    query = definition.tree.expression
    return (
        query.find(exp.Join, exp.Group, exp.Lead, exp.Subquery, exp.Exists, exp.SetOperation)
        is None
        and query.find(exp.Limit, exp.Distinct) is None
        and all(call.find_ancestor(exp.Window) for call in query.find_all(exp.AggFunc))
        and all(_looks_back(window) for window in query.find_all(exp.Window))
    )


def _is_cut(definition: Definition, definitions: Definitions) -> bool:
    select = definition.tree.expression
    if not isinstance(select, exp.Select) or select.find(exp.Window, exp.CTE):
        return False
    unsafe = {name for name in definition.reads if not _is_safe(name, definitions)}
    sources = [table for table in select.find_all(exp.Table) if relation_name(table) in unsafe]
    joins = select.args.get("joins", [])
    if len(unsafe) != 1 or len(sources) != 1 or sources[0].parent is not select.args["from_"]:
        return False
    if len(joins) != 1 or joins[0].side or joins[0].kind not in ("", "INNER"):
        return False

    beneath = _reached(unsafe.pop(), definitions)
    if not beneath - definitions.keys() <= _OBSERVATIONS:
        return False
    if not all(_is_causal(definitions[name]) for name in beneath & definitions.keys()):
        return False

    rows, issues = sources[0].alias_or_name, joins[0].this.alias_or_name
    cut = f"rules_v1.is_visible({rows}.observed_at, {rows}.available_at, {issues}.issue_time)"
    # Folders are split by the issue_time column, so it must be the very one that was compared.
    return any(each.sql("duckdb").lower() == cut for each in _conditions(select)) and [
        each.sql("duckdb") for each in select.selects if each.alias_or_name == "issue_time"
    ] == [f"{issues}.issue_time"]


def _leak(name: str, definitions: Definitions) -> list[str] | None:
    """A chain of names from `name` to a table that it must not reach, if there is one."""
    if name not in definitions:
        return None if name in _SAFE_TABLES else [name]
    if _is_cut(definitions[name], definitions):
        return None
    chains = (_leak(each, definitions) for each in sorted(definitions[name].reads))
    return next(([name, *chain] for chain in chains if chain), None)


def prove_no_leakage(definitions: Definitions) -> None:
    for name in definitions:
        schema, _, relation = name.partition(".")
        is_feed = schema.startswith("rules_") and relation.startswith("input_")
        if is_feed and (chain := _leak(name, definitions)):
            raise LeakageError(
                f"{name} feeds programs but goes round the leakage cut: {' -> '.join(chain)}. "
                "Read observations through the input_ views."
            )
