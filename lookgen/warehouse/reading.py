"""What one read of the warehouse, or of a project's artifacts, gives."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from lookgen.catalog import Table, TableName
from lookgen.catalog.selection import Selection
from lookgen.findings import Finding
from lookgen.warehouse.syntax import SqlSyntax


@dataclass(frozen=True)
class Reading:
    tables: list[Table]  # the selected ones
    selection: Selection  # with the defaults filled in
    schemas: list[tuple[str, str]]  # all that the login can see in those catalogs
    sql: SqlSyntax
    inputs: tuple[str, ...] = ("warehouse",)
    findings: list[Finding] = field(default_factory=list)
    unselected: list[Table] = field(default_factory=list)  # the others that were seen
    elsewhere: "Reading | None" = None  # of other schemas, only because people's SQL reads tables there
    whole: "Reading | None" = None  # that this one was narrowed from

    @property
    def every_table(self) -> list[Table]:
        """All the tables that were seen, whether they are to have views or not."""
        return [*self.tables, *self.unselected, *(self.elsewhere.every_table if self.elsewhere else ())]

    def has_read(self, catalog: str, schema: str) -> bool:
        """Whether the schema was read whole, so that a table of it which was not seen is gone."""
        if self.selection.models and (catalog.lower(), schema.lower()) not in {
            (c.lower(), s.lower()) for c, s in self.schemas
        }:
            return False
        is_passed_over = self.selection.adds_only or self.selection.is_unread(catalog, schema)
        return not is_passed_over and self.selection.covers_schema(catalog, schema)

    def narrowed_to(self, names: Collection[TableName]) -> "Reading":
        others = [table for table in self.tables if table.name not in names]
        tables, selection = (
            [table for table in self.tables if table.name in names],
            replace(self.selection, adds_only=True),
        )
        return replace(self, tables=tables, unselected=[*self.unselected, *others], selection=selection, whole=self)
