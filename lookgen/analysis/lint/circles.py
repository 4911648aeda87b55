"""Finds what is defined in terms of itself: fields, sets, derived tables, joins and `extends`."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, TypeVar

from lookgen.analysis.lint.faults import Subject
from lookgen.analysis.lint.lookup import Lookup
from lookgen.analysis.lint.rule import Violation
from lookgen.analysis.resolve.model import MAX_EXTENDS, Model
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.lookml.blocks import Block
from lookgen.lookml.references import Wants, substitutions_in
from lookgen.lookml.tree import Node
from lookgen.plumbing.text import listed

_Item = TypeVar("_Item", bound=Hashable)


class _Link(NamedTuple):
    subject: Subject
    name: str
    node: Node


def of_fields(view: View, lookup: Lookup) -> Iterator[Violation]:
    def reads(block: Block) -> Iterable[Block]:
        if block.key != "set":
            return view.reads(block)
        own = (found for found in view.references.get(block, ()) if found.view in ("", view.name))
        sets = (view.block.blocks.get(("set", found.name)) for found in own if found.wants is Wants.SET)
        return filter(None, sets)

    # Most that refer to anything are measures of a dimension that refers to nothing.
    fields, references = view.fields, view.references
    chained = [
        block
        for block, own in references.items()
        for found in own
        if block.key == "set" or fields.get(found.name) in references
    ]
    yield from _violation([_link(view, block, block.name) for block in _circle(chained, reads)], lookup)


def of_derived_tables(view: View, lookup: Lookup) -> Iterator[Violation]:
    """A derived table that names itself is no circle, since its own steps may do that."""
    if not view.derived_table:
        return

    def reads(each: View) -> Iterable[View]:
        query = each.derived_table.parameters.get("sql") if each.derived_table else None
        names = (found.name for found in substitutions_in(query) if found.wants is Wants.VIEW) if query else ()
        return (other for name in names if name != each.name and (other := lookup.model.view(name)))

    tables = ((each.name, each.derived_table) for each in _circle([view], reads))
    yield from _violation(
        [_Link(Subject("view", name), name, table.parameters["sql"]) for name, table in tables if table], lookup
    )


def of_joined_fields(explore: Explore, lookup: Lookup) -> Iterator[Violation]:
    """Finds a circle through the fields of several views, which meet only in an explore."""
    views = {alias: view for alias, view in explore.views.items() if view}

    def reads(field: tuple[str, Block]) -> Iterable[tuple[str, Block]]:
        home, block = field
        for found in views[home].references.get(block, ()):
            alias = home if found.view in ("", views[home].name) else found.view
            if found.is_in_sql and alias in views and found.name in views[alias].fields:
                yield alias, views[alias].fields[found.name]

    circle = _circle(((alias, block) for alias, view in views.items() for block, _ in view.reads_elsewhere), reads)
    if len({alias for alias, _ in circle}) > 1:
        yield from _violation([_link(views[alias], block, f"{alias}.{block.name}") for alias, block in circle], lookup)


def of_joins(explore: Explore, lookup: Lookup) -> Iterator[Violation]:
    def needs(join: Block) -> Iterable[Block]:
        condition = join.parameters.get("sql_on")
        is_fixed = condition and "{%" not in condition.value  # else each branch may need other joins
        aliases = [found.view for found in substitutions_in(condition)] if condition and is_fixed else []
        return (explore.joins[alias] for alias in aliases if alias in explore.joins and alias != join.name)

    whole, joins = Subject("explore", explore.name), _circle(explore.joins.values(), needs)
    yield from _violation([_Link(whole.within(join), join.name, join.parameters["sql_on"]) for join in joins], lookup)


def of_extends(model: Model, lookup: Lookup) -> Iterator[Violation]:
    for node in model.cycles:
        message = f"extending {node.value} leads in a circle, or over {MAX_EXTENDS} deep"
        yield Violation(node, message, subject=Subject("extends", node.value), target=node.value)


def _circle(starts: Iterable[_Item], reads: Callable[[_Item], Iterable[_Item]]) -> list[_Item]:
    """Finds a circle that can be reached from the `starts`. It is empty if there is none."""
    graph: dict[_Item, list[_Item]] = {}
    pending = list(starts)
    for item in pending:
        if item not in graph:
            graph[item] = list(reads(item))
            pending += graph[item]
    try:
        if chained := {item: read for item, read in graph.items() if read and any(map(graph.get, read))}:
            TopologicalSorter(chained).prepare()
    except CycleError as error:
        return list(error.args[1][1:])
    return []


def _link(view: View, block: Block, name: str) -> _Link:
    node = next((node for node in block.walk() if node.key.startswith("sql")), block.node)
    return _Link(Subject("view", view.name).within(block), name, node)


def _violation(circle: list[_Link], lookup: Lookup) -> Iterator[Violation]:
    if circle:
        last = max(circle, key=lambda each: (lookup.is_handwritten(each.node), each.name))
        through = [each.name for each in circle if each is not last]
        message = f"{last.subject} refers to itself" + (f", through {listed(through)}" if through else "")
        yield Violation(last.node, message, subject=last.subject, target=f"{last.subject.name}.{last.name}")
