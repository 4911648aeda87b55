"""Follows the references in another tool's SQL, down to the columns of the table."""

import re
from typing import NamedTuple

from lookgen.artifacts.borrowed.definitions import DimensionMeta, ModelMeta
from lookgen.artifacts.expressions import UntranslatableError, over_columns
from lookgen.artifacts.model import ColumnFinder
from lookgen.catalog import Expression, Kind, Table
from lookgen.lookml.vocabulary import TIMEFRAMES
from lookgen.warehouse.syntax import SqlSyntax

REFERENCE = re.compile(r"""\$\{TABLE\}\.(?P<column>\w+|"[^"]+"|`[^`]+`)|\$\{\s*(?P<field>[\w.]+)\s*\}""")
_MOST_REFERENCES = 500
_PLAIN = DimensionMeta()


class FieldUse(NamedTuple):
    column: str  # as the table spells it, or the name of a dimension that is no column's
    kind: Kind
    timeframe: str = ""


class ToolFields:
    """Finds a table's dimensions by the names that the tool has for them."""

    def __init__(self, table: Table, model: ModelMeta, sql: SqlSyntax) -> None:
        self.model, self.syntax = model, sql
        self.columns = [column for column in table.columns if not column.expression]
        self.finder = ColumnFinder(self.columns, sql)

    def own_name(self, reference: str) -> str:
        view, _, name = reference.rpartition(".")
        if view.partition(".")[0] in ("lightdash", "ld"):
            raise UntranslatableError(f"it uses {reference}, which only Lightdash can fill in")
        if view and view.lower() != self.model.name.lower():
            raise UntranslatableError(f"it uses {reference}, which is not of its own model")
        return name.lower()

    def about(self, column: str) -> DimensionMeta:
        return self.model.dimensions.get(column.lower(), _PLAIN)

    def find(self, reference: str) -> FieldUse:
        name = self.own_name(reference)
        if use := self._dimension(name):
            return use
        for frame in (*TIMEFRAMES, "day"):
            if name.endswith(f"_{frame}") and (use := self._dimension(name[: -len(frame) - 1])) and use.kind.is_time:
                return use._replace(timeframe=frame)
        raise UntranslatableError(f"the model has no dimension {name}")

    def _dimension(self, name: str) -> FieldUse | None:
        if self.model.column_of(name) != name and self.finder.find(name):
            raise UntranslatableError(f"{name} is both a column and the name of another column's dimension")
        for key in (self.model.column_of(name), f"{name}_at"):  # looker-gen drops the _at
            about = self.about(key)
            if column := self.finder.find(key):
                return FieldUse(column.name, about.kind if about.sql and about.kind else column.type.kind)
            if about.sql:
                return FieldUse(key, about.kind or Kind.STRING)
        return None

    def expression(self, sql: str, used: list[str]) -> Expression:
        """Adds to `used` each dimension that it goes through, since those may be guarded."""
        return over_columns(self._spelled_out(sql, used, ()).strip(), self.columns, self.syntax)

    def _spelled_out(self, sql: str, used: list[str], within: tuple[str, ...]) -> str:
        def replacement(reference: re.Match[str]) -> str:
            if reference["column"]:
                return "`" + reference["column"].strip('"`') + "`"
            use = self.find(reference["field"])
            if use.timeframe not in ("", "raw", *(("date", "day") if use.kind is Kind.DATE else ())):
                raise UntranslatableError(f"it uses {reference['field']}, which is cut to a time grain")
            used.append(use.column)
            if use.column in within or len(used) > _MOST_REFERENCES or len(within) > 30:
                raise UntranslatableError("its references lead in a circle, or are too many")
            own = self.about(use.column).sql
            return f"({self._spelled_out(own, used, (*within, use.column))}\n)" if own else f"`{use.column}`"

        return REFERENCE.sub(replacement, sql)
