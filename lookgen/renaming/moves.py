"""A table that has a new name, or a schema whose tables are now in another."""

from typing import NamedTuple

from lookgen.catalog import TableName


class Move(NamedTuple):
    """An empty part stands for any, and stays as it is. So a schema's move names no table."""

    old: TableName
    new: TableName

    @property
    def back(self) -> "Move":
        return Move(self.new, self.old)

    @property
    def is_of_a_schema(self) -> bool:
        return not self.old.table

    def covers(self, table: TableName) -> bool:
        """Whether a table is one that moves. A name that leaves out its catalog may be of any."""
        pairs = zip(self.old, table, strict=True)
        return all(own.lower() == its.lower() for own, its in pairs if own and its)

    def of(self, table: TableName) -> TableName:
        """Gives the name that a table has after the move."""
        if not self.covers(table):
            return table
        return TableName(*(new if new and its else its for new, its in zip(self.new, table, strict=True)))

    def pattern(self, pattern: str) -> str:
        """Rewrites a name or a glob from the settings, if it spells out what has changed."""
        parts = pattern.split(".")
        steps = list(zip(parts, self.old[-len(parts) :], self.new[-len(parts) :], strict=False))
        if len(steps) < len(parts) or any(
            old and part.lower() != old.lower() and "*" not in part for part, old, _ in steps
        ):
            return pattern
        return ".".join(new if old and part.lower() == old.lower() != new.lower() else part for part, old, new in steps)
