"""The tables, steps and aliases that a name in a query may refer to."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from lookgen.warehouse.trace import ANY_TABLE, ColumnRead, Relation


@dataclass
class QueryScope:
    outer: "QueryScope | None" = None
    steps: dict[str, Relation] = field(default_factory=dict)  # the CTEs in sight
    sources: list[tuple[str, Relation]] = field(default_factory=list)  # each with its alias
    aliases: dict[str, set[ColumnRead]] = field(default_factory=dict)  # that the query has selected so far
    tables: set[str] = field(default_factory=set)  # that its sources are made from

    def inner(self) -> "QueryScope":
        return QueryScope(self, dict(self.steps))

    def outwards(self) -> Iterator["QueryScope"]:
        scope: QueryScope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def has_tables_of(self, relation: Relation) -> bool:
        """Whether a query, or one around it, may already read a table that a further source does."""
        own = relation.tables
        for tables in (scope.tables for scope in self.outwards() if scope.tables and own):
            if not own.isdisjoint(tables) or ANY_TABLE in own or ANY_TABLE in tables:
                return True
        return False

    def source(self, alias: str) -> Relation | None:
        return next((each for scope in self.outwards() for name, each in scope.sources if name == alias), None)
