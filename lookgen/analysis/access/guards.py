"""What an explore puts between each of its views and the people who ask for it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from lookgen.analysis.lineage.following import Lineage
from lookgen.analysis.lineage.origins import (
    A_SUBQUERY,
    OF_ROWS,
    ROWS,
    USER_ATTRIBUTES,
    Origin,
    Origins,
    Step,
    StepKind,
    plain_meaning,
)
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lint.faults import Subject
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import Explore
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import EXPLORE_CONDITIONS, GRANTS, JOIN_CONDITIONS
from lookgen.lookml.references import aliases_in
from lookgen.lookml.tree import Node
from lookgen.plumbing.text import one_line
from lookgen.stored.record import is_generated
from lookgen.warehouse.tokens import conjuncts

_LIMITING = (GRANTS, "access_filter", "always_join", "fields", *EXPLORE_CONDITIONS, *JOIN_CONDITIONS)
_NAME = re.compile(r"""\$\{\s*(?:(\w+)\.)?(\w+)\s*\}|(?<![\w.$"`'])["`]?(\w+)["`]?\.["`]?(\w+)["`]?""")


def grants(names: Iterable[str], model: Model) -> frozenset[Step]:
    """Turns the names of access grants into steps.

    A grant is what its model defines it to be, and only an undefined one is no more than its name.
    """

    def step(name: str) -> Step:
        nodes = model.declarations("access_grant", name) or list(filter(None, [model.base_of("access_grant", name)]))
        block = Block(nodes) if nodes else None
        meaning = (block.get("user_attribute"), frozenset(block.items("allowed_values"))) if block else (name, None)
        return Step(StepKind.GRANT, meaning, name)

    return frozenset(map(step, names))


def may_guard(explore: Node) -> bool:
    """Whether an explore as it is written has anything that could keep a row or a field from somebody."""
    for block in (explore, *explore.each("join")):
        for node in block.children or ():
            if node.key in ("sql_on", "sql"):
                if _limits_rows(node):
                    return True
            elif node.key in _LIMITING and not _is_a_default(node):
                return True
    return False


class ExploreGuards:
    """The guards that one explore puts before each of its views.

    A condition guards each view by the joins that lie between the two, so those are part of what it means.
    """

    def __init__(self, explore: Explore, model: Model, lineage: Lineage) -> None:
        self._explore, self._model, self._lineage = explore, model, lineage
        self.of, self._grants, self._conditions = cache(self._of), cache(self._grants_of), cache(self._conditions_of)
        self._way_to, self._join_meaning = cache(self._joins_up_to), cache(self._meaning_of_join)

    def put_before(self, origin: Origin, alias: str) -> Origin:
        """Adds the explore's guards to an origin.

        A field has the grants of its own alias, and the conditions of the alias whose row it reads.
        """
        if origin.via != A_SUBQUERY and origin.via not in self._explore.view_names:
            return origin.after(*self.of(alias))
        conditions = () if origin.via == A_SUBQUERY else self._conditions(origin.via)
        return origin.after(*self._grants(alias), *conditions)

    def told_by_conditions(self, alias: str) -> Iterator[tuple[Node, Origin]]:
        """Yields each column that the conditions of a join, or of the explore itself, test, with its condition.

        The rows that are left, and those that are matched, tell of the columns that a condition tests.
        """
        explore, block = self._explore, self._explore.joins.get(alias, self._explore.block)
        for node in filter(_may_tell, block.parameters.values()):
            named = explore.view_names.keys() & aliases_in(node.value)
            steps = {Step(StepKind.PART, self._meaning(node.value, alias))}.union(*map(self.of, named))
            yield from ((node, origin.after(*steps)) for origin in self._tested_by(node, block, alias))

    def _tested_by(self, condition: Node, block: Block, alias: str) -> Origins:
        explore, model = self._explore, self._model
        if condition.key == "foreign_key":
            owner, _, field = condition.value.rpartition(".")
            view = explore.views.get(owner or explore.base)
            return self._lineage.of_field(view, field, model) if view else frozenset()
        snippet = self._lineage.binder.snippets.of(condition, block.key)
        subject = Subject("explore", explore.name)
        return self._lineage.of_site(Site(snippet, subject, model, explore.views.get(alias), explore))

    def _of(self, alias: str) -> frozenset[Step]:
        return self._grants(alias) | self._conditions(alias)

    def _grants_of(self, alias: str) -> frozenset[Step]:
        explore, way = self._explore, self._way_to(alias)
        blocks = [explore.block, *(explore.joins[each] for each in way)]
        blocks += filter(None, (self._view_block(each) for each in (explore.base, *way) if each != alias))
        return grants((name for block in blocks for name in block.items(GRANTS)), self._model)

    def _conditions_of(self, alias: str) -> frozenset[Step]:
        way, conditions, found = self._way_to(alias), list(self._of_the_explore), set()
        for name in sorted({self._explore.base, *way, *self._forced}):
            conditions += self._of_alias(name, alias)
        for step, named in conditions:
            joins = (join for each in named for join in self._way_to(each) ^ way)
            between = Counter(self._join_meaning(join) for join in joins if not self._stays_in_its_row(join))
            found.add(Step(step.kind, (step.meaning, frozenset(between.items())), step.text))
        return frozenset(found)

    def _stays_in_its_row(self, alias: str) -> bool:
        """Whether a join matches a view's key with that same column, and so only adds to that view's row."""
        others = self._explore.joined_to(join := self._explore.joins[alias])
        view = self._model.view(self._explore.view_names[others[0]]) if len(others) == 1 else None
        if not (view and view.keys):
            return False
        key = self._meaning(f"${{{view.keys[0].name}}}", others[0])
        return self._join_meaning(alias) == {frozenset([key])} and alias in aliases_in(join.get("sql_on"))

    @cached_property
    def _of_the_explore(self) -> list[tuple[Step, set[str]]]:
        block, base = self._explore.block, self._explore.base
        found = [self._condition(block.parameters[key], base) for key in EXPLORE_CONDITIONS if key in block.parameters]
        for node in block.repeated.get("access_filter", ()):
            field = node.get("field") if "." in node.get("field") else f"{base}.{node.get('field')}"
            meaning = self._meaning(f"${{{field}}}", base), node.get("user_attribute")
            step = Step(StepKind.CONDITION, meaning, f"access_filter: {field} by {node.get('user_attribute')}")
            found.append((step, {field.partition(".")[0]} & self._explore.view_names.keys()))
        return list(filter(None, found))

    @cached_property
    def _forced(self) -> set[str]:
        """The joins that every query of the explore has."""
        named = [*self._explore.block.items("always_join"), *(each for _, own in self._of_the_explore for each in own)]
        return {join for alias in named for join in self._way_to(alias)}

    def _of_alias(self, name: str, asked_for: str) -> Iterator[tuple[Step, set[str]]]:
        """Yields how one view or join of a query limits the rows of the view that is asked for."""
        join, is_on_the_way = self._explore.joins.get(name), name in self._way_to(asked_for)
        limits_all = join is None or is_on_the_way or join.get("type") == "inner"
        for node in join.parameters.values() if join else ():
            is_limiting = node.key in ("sql_on", "sql") and limits_all and _limits_rows(node)
            if (is_limiting or node.key in JOIN_CONDITIONS) and (condition := self._condition(node, name)):
                yield condition
        if join and join.get("type") == "inner" and name in self._explore.block.items("always_join"):
            yield Step(StepKind.CONDITION, "always_join", f"always_join: [{name}]"), {name}
        if name != asked_for and limits_all and (view := self._model.view(self._explore.view_names[name])):
            steps = {step for origin in self._lineage.of_rows(view, self._model) for step in origin.steps}
            yield from ((step, {name}) for step in steps if step.kind is StepKind.CONDITION)

    def _condition(self, node: Node, home: str) -> tuple[Step, set[str]] | None:
        if _is_a_default(node):
            return None
        step = Step(StepKind.CONDITION, self._meaning(node.value, home), f"{node.key}: {one_line(node.value)}")
        named = self._explore.view_names.keys() & aliases_in(node.value)
        return step, named | ({home} if re.search(r"\$\{\s*\w+\s*\}", node.value) else set())

    def _joins_up_to(self, alias: str) -> frozenset[str]:
        """Finds the joins that a query needs to reach an alias."""
        joins, found = self._explore.joins, [alias]
        for each in found:
            if each in joins:
                found += (other for other in self._explore.joined_to(joins[each]) if other not in found)
        return frozenset(found).intersection(joins)

    def _meaning_of_join(self, alias: str) -> frozenset[frozenset[str]]:
        """Restates a join's condition so that it is the same from either end, and with its parts in any order."""
        join, view = self._explore.joins[alias], self._model.view(self._explore.view_names[alias])
        condition = join.get("sql_on") or join.get("sql")
        if (key := join.get("foreign_key")) and view and view.keys:
            condition = f"${{{key if '.' in key else f'{self._explore.base}.{key}'}}} = ${{{view.keys[0].name}}}"
        parts = conjuncts(condition)
        return frozenset(frozenset(self._meaning(part, alias).strip("()").split("=")) for part in parts)

    def _meaning(self, sql: str, home: str) -> str:
        """Restates SQL in tables and columns, since another explore may have other aliases and fields for them."""

        def columns(use: re.Match[str]) -> str:
            alias, name = (use[1] or home, use[2]) if use[2] else (use[3], use[4])
            if (view := self._model.view(self._explore.view_names.get(alias, ""))) is None:
                return use[0]
            if use[2]:
                origins = self._lineage.of_field(view, name, self._model)
            else:
                origins = self._lineage.of_column(view, name.lower(), self._model)
            return " ".join(sorted(map(_signature, origins))) or use[0]

        return plain_meaning(_NAME.sub(columns, sql))

    def _view_block(self, alias: str) -> Block | None:
        view = self._model.view(self._explore.view_names[alias])
        return view.block if view else None


def _signature(origin: Origin) -> str:
    steps = sorted(str(hash(step)) for step in origin.steps if step.kind not in OF_ROWS)
    return "" if origin.path == ROWS else "_".join((origin.table[-1], origin.path, *steps))


def only_matches(condition: Node) -> bool:
    """Whether a condition is a join's that keeps no row from anybody."""
    return condition.key == "foreign_key" or (condition.key == "sql_on" and not _limits_rows(condition))


def _may_tell(node: Node) -> bool:
    """Whether a parameter is a condition that may tell of the columns that it tests.

    lookgen's own joins do not: they are on declared keys, which it masks alike or leaves out.
    """
    if node.key == "sql_on":
        return _limits_rows(node) or not is_generated(node.source.text)
    return node.key in ("foreign_key", *EXPLORE_CONDITIONS, *JOIN_CONDITIONS) and not _is_a_default(node)


def _limits_rows(condition: Node) -> bool:
    """Whether a join's condition does more than match the rows of two tables."""
    if USER_ATTRIBUTES in condition.value:
        return True
    if condition.key == "sql" or is_generated(condition.source.text) or _is_a_default(condition):
        return False
    named = ({use[1] or use[3] or "" for use in _NAME.finditer(part)} for part in conjuncts(condition.value))
    return "select" in condition.value.lower() or any(len(aliases) == 1 for aliases in named)


def _is_a_default(condition: Node) -> bool:
    """Whether a condition is one of lookgen's own that a filter lifts, such as for a history's current rows."""
    is_lifted = "._is_filtered" in condition.value and USER_ATTRIBUTES not in condition.value
    return is_lifted and is_generated(condition.source.text)
