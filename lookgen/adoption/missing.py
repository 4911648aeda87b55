"""Fields that read a column which their table does not have."""

from collections.abc import Iterator

from lookgen.analysis.compare.sql import inputs_of, meaning_of
from lookgen.analysis.resolve import defaults
from lookgen.analysis.resolve.objects import View
from lookgen.catalog import Table
from lookgen.findings import Finding
from lookgen.lookml.references import is_sql
from lookgen.plumbing.text import listed, shown
from lookgen.warehouse.syntax import SqlSyntax

_OF_THE_TABLE = "${TABLE}."


def missing_columns(view: View, table: Table, syntax: SqlSyntax) -> Iterator[Finding]:
    present = {meaning_of(_OF_THE_TABLE + syntax.quote(column.name), syntax) for column in table.columns}
    for field in view.field_blocks:
        texts = [node.value for node in field.walk() if is_sql(node.key)] or [
            defaults.of_field(field, view).get("sql", "")
        ]
        read = {name for text in texts for name in inputs_of(text, syntax) if name.startswith(_OF_THE_TABLE)}
        if missing := sorted(name.removeprefix(_OF_THE_TABLE).strip('"') for name in read - present):
            message = f"{view.name}.{field.name} reads {listed(missing)}, which {shown(table.name)} does not have"
            yield Finding(
                "column-missing",
                message,
                "It was so before. Mend or remove the field.",
                field.node.path,
                field.node.line,
            )
