"""Laying a version of the rules over its parent, so that its schema is a whole grader."""

import ast
import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Self

from sqlglot import TokenType

from surfcast.archive.installer.definitions import (
    Definition,
    in_order,
    reached,
    tables_read,
    tokens_in,
)
from surfcast.archive.records import ANSWER_KEY, STAGES

# What a reader of a stage is given. It names this view bare, so that the temporary table in which
# a grade saves the stage comes first.
_SAVED = """\
-- The rows of {stage} for each grade: as recorded if these rules made the grade, else live.
create view {schema}.grade_{stage} as
with others as (
    select grade_id, probes_digest, reward
    from main.grade_records
    left join main.rule_versions using (rules)
    where rules <> '{version}'
)

select * from main.grade_{stage} where grade_id not in (select grade_id from others)
union all by name
select * from {schema}.{stage} where grade_id in (
    -- A scored table has no reward, and stays with the rules that scored it.
    select grade_id from others where reward is not null and {condition}
);
"""

_PREPARED = """\
-- The rows of answer_key. A grade that has worked them out ahead puts a temporary table first.
create view {schema}.grade_answer_key as select * from {schema}.answer_key;
"""

_PROBE_PLANS = ("probe_seas", "probe_constants", "probe_spots", "probe_changes")


@dataclass(frozen=True)
class _Mention:
    start: int
    end: int
    name: str
    # Whether it is in a from clause with no alias, so that columns may be qualified by its name.
    is_own_alias: bool


@lru_cache(maxsize=1024)
def _mentions(source: Definition) -> list[_Mention]:
    """Each `schema.rule` in a definition, outside strings and comments. The first is its own."""
    unaliased = {
        table.args["db"].meta["start"]
        for table in tables_read(source.tree)
        if table.name and not table.alias
    }
    area = source.schema.partition("_")[0]
    tokens = tokens_in(source.text)
    mentions = []
    for schema, dot, rule in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if dot.token_type == TokenType.DOT and schema.text.lower().partition("_")[0] == area:
            name = f"{schema.text}.{rule.text}".lower()
            mentions.append(_Mention(schema.start, rule.end + 1, name, schema.start in unaliased))
    return mentions


def digest_of(definitions: Iterable[Definition], python: Iterable[str] = ()) -> str:
    parts = sorted((each.short_name, each.digest) for each in definitions)
    return hashlib.sha256(repr([*parts, *map(_meaning_of_python, python)]).encode()).hexdigest()


@cache
def _meaning_of_python(source: str) -> tuple[str, ...]:
    """What a module does, leaving out its comments, docstrings, imports and layout."""
    parts = []
    waiting: list[ast.AST] = [ast.parse(source)]
    while waiting:
        node = waiting.pop()
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not (is_docstring or isinstance(node, ast.Import | ast.ImportFrom)):
            # Not ast.dump, whose text differs from one release of Python to the next.
            values = [value for _, value in ast.iter_fields(node)]
            plain = [value for value in values if isinstance(value, str | bytes | int | float)]
            parts.append(f"{type(node).__name__}{plain}")
            waiting += ast.iter_child_nodes(node)
    return tuple(parts)


@dataclass(frozen=True)
class Layers:
    """A version of some rules, which is its parent's with `own` laid over them."""

    name: str
    parent: Self | None
    summary: str
    # The definitions that it adds to its parent's or replaces, by short name.
    own: Mapping[str, Definition]
    # The source of any Python that has a say in its scores, which its digest then covers too.
    python: Sequence[str] = ()

    @property
    def schema(self) -> str:
        return f"rules_{self.name}"

    @property
    def lineage(self) -> list[Self]:
        return [self, *(self.parent.lineage if self.parent else ())]

    def layers(self, name: str) -> list[Definition]:
        """The definitions of this name, from its own back to its furthest ancestor's."""
        return [each.own[name] for each in self.lineage if name in each.own]

    def _is_shared(self, short_name: str) -> bool:
        """Whether a name in an ancestor's schema means the same in every version."""
        return False

    def _rewritten(self, source: Definition, name: str, beneath: str) -> Definition:
        """`source` as `name` in this schema. Its own name within it stands for `beneath`."""
        schemas = {each.schema for each in self.lineage}
        # A bare name in a macro would be looked up in its caller's schema.
        shadowed = (*STAGES, ANSWER_KEY) if source.kind == "view" else STAGES

        def target(mentioned: str) -> str:
            schema, _, short_name = mentioned.partition(".")
            if schema not in schemas or self._is_shared(short_name):
                return mentioned
            if short_name == source.short_name:
                return f"{self.schema}.{beneath}"
            if short_name in shadowed:
                return f"{self.schema}.grade_{short_name}"
            return f"{self.schema}.{short_name}"

        own, *others = _mentions(source)
        text = source.text
        for mention in reversed(others):
            was, now = mention.name.partition(".")[2], target(mention.name)
            alias = f" as {was}" if mention.is_own_alias and not now.endswith(f".{was}") else ""
            if was in shadowed and was != source.short_name:
                now = now.removeprefix(f"{self.schema}.")
            text = text[: mention.start] + now + alias + text[mention.end :]
        name = f"{self.schema}.{name}"
        text = text[: own.start] + name + text[own.end :]
        return replace(source, name=name, text=text, reads=frozenset(map(target, source.reads)))

    def _laid_over(self, short_name: str) -> Iterator[Definition]:
        """The newest definition of a name, then each older one that the one above it builds on."""
        layers = self.layers(short_name)
        older = (f"{short_name}_of_{layer.schema.removeprefix('rules_')}" for layer in layers[1:])
        # The oldest has nothing beneath it, so its own name keeps its meaning.
        names = [short_name, *older, short_name]
        for source, name, beneath in zip(layers, names, names[1:], strict=False):
            definition = self._rewritten(source, name, beneath)
            yield definition
            if f"{self.schema}.{beneath}" not in definition.reads:
                return

    @cached_property
    def resolved(self) -> dict[str, Definition]:
        """Every definition that is in force, rewritten for its schema, by full name."""
        names = dict.fromkeys(name for layer in reversed(self.lineage) for name in layer.own)
        laid = [definition for name in names for definition in self._laid_over(name)]
        return {definition.name: definition for definition in laid}

    @property
    def all_python(self) -> list[str]:
        return [source for each in self.lineage for source in each.python]

    @property
    def digest(self) -> str:
        return digest_of(self.resolved.values(), self.all_python)


class Version(Layers):
    """A version of the surf rules, with the stages that a grade saves."""

    @property
    def probes_digest(self) -> str:
        """Versions that share it make the same probes, so can score each other's grades."""
        found: set[str] = set()
        for plan in _PROBE_PLANS:
            found |= reached(f"{self.schema}.{plan}", self.resolved)
        return digest_of(self.resolved[name] for name in found & self.resolved.keys())

    def _saved(self, stage: str) -> Definition:
        # One version's checks say nothing of another's probes.
        condition = f"probes_digest = '{self.probes_digest}'" if stage == "checks" else "true"
        text = _SAVED.format(
            schema=self.schema, version=self.name, stage=stage, condition=condition
        )
        reads = frozenset({f"{self.schema}.{stage}", f"main.grade_{stage}"})
        return Definition(f"{self.schema}.grade_{stage}", "view", "", text, reads, "")

    def _prepared(self) -> Definition:
        name, reads = f"{self.schema}.grade_{ANSWER_KEY}", {f"{self.schema}.{ANSWER_KEY}"}
        text = _PREPARED.format(schema=self.schema)
        return Definition(name, "view", "", text, frozenset(reads), "")

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        """Everything in its schema, in an order in which it can be created."""
        made = [*map(self._saved, STAGES), self._prepared()]
        ordered = in_order(self.resolved | {view.name: view for view in made})
        # The stored tables need their columns before any view reads them.
        first = reached(f"{self.schema}.baselines", ordered)
        return {name: ordered[name] for name in ordered if name in first} | ordered

    @property
    def stages(self) -> list[str]:
        """The views that a grade saves, each after those that it reads."""

        def depth(stage: str) -> int:
            beneath = reached(f"{self.schema}.{stage}", self.definitions)
            return sum(f"{self.schema}.{other}" in beneath for other in STAGES)

        return sorted(STAGES, key=depth)
