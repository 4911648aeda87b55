"""Finds the LookML that surrounds a change, for the checks that ask what else it could affect."""

from collections.abc import Iterator
from typing import NamedTuple

from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import Explore
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.lookml.references import is_sql
from lookgen.lookml.tree import Node
from lookgen.result.changes import Change
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.tokens import names_in


class ModelPair(NamedTuple):
    old: Model
    new: Model


def models_seeing(change: Change, old: ResolvedProject, new: ResolvedProject) -> list[ModelPair]:
    """Gives the models that were there before and see a change, or the whole project if it is in none."""
    if not change.models:
        return [ModelPair(old.whole, new.whole)]
    return [ModelPair(old.models[name], new.models[name]) for name in change.models if name in old.models]


def nodes_in(explore: Explore) -> Iterator[Node]:
    """Yields the parameters of an explore, of its joins, and of the views that it has."""
    yield from explore.block.walk()
    for view in dict.fromkeys(filter(None, explore.views.values())):
        yield from view.block.walk()


def sql_in(explore: Explore) -> Iterator[Node]:
    """Yields the SQL that goes into an explore's queries beside its tables, where a bare name may be of any of them."""
    yield from (node for node in explore.block.walk() if is_sql(node.key) and node.key != "sql_table_name")
    for view in dict.fromkeys(filter(None, explore.views.values())):
        yield from (node for field in view.field_blocks for node in field.walk() if is_sql(node.key))


def bare_among(names: set[str] | frozenset[str], sql: str, syntax: SqlSyntax | None) -> set[str]:
    """Picks the names, given in lower case, that the SQL uses with no table before them."""
    text = sql.lower()
    if not any(text.count(name) > text.count(f"}}.{name}") for name in names):
        return set()
    return {name.lower() for name in names_in(sql, syntax).bare} & names
