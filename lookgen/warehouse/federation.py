"""Databricks' foreign catalogs, which mirror another system and may show that system's own information_schema."""

from lookgen.catalog import Table, TableName
from lookgen.errors import QueryError
from lookgen.warehouse.dialect import Query, Scope, first_column
from lookgen.warehouse.live_columns import describe_each
from lookgen.warehouse.rows import TableBuilder
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.transient import is_refusal, unless_refused

_NOT_THERE = ("UNRESOLVED_COLUMN", "TABLE_OR_VIEW_NOT_FOUND", "SCHEMA_NOT_FOUND")


def is_foreign(sql: SqlSyntax, query: Query, catalog: str) -> bool:
    """Whether a catalog mirrors another system, by its type or else by the columns of its information_schema."""
    rows = unless_refused(query, f"DESCRIBE CATALOG {sql.quote(catalog)}")
    kind = next((str(row[1]).lower() for row in rows if str(row[0]).lower() == "catalog type"), "")
    if "foreign" in kind or kind == "regular":
        return "foreign" in kind
    try:
        query(f"SELECT full_data_type FROM {sql.quote(catalog)}.information_schema.columns LIMIT 0")
    except QueryError as error:
        if not is_refusal(error):
            raise
        return any(code in str(error) for code in _NOT_THERE)
    return False


def shown_schemas(sql: SqlSyntax, query: Query, catalog: str) -> list[str]:
    names = first_column(query(f"SHOW SCHEMAS IN {sql.quote(catalog)}"))
    plain = (name[1:-1].replace("``", "`") if name.startswith("`") else name for name in names)
    return [name for name in plain if name.lower() not in ("information_schema", "pg_catalog")]


def described_tables(sql: SqlSyntax, query: Query, scope: Scope) -> list[Table]:
    """Reads tables one by one, since system.information_schema may lack those that nobody has queried yet."""
    builder = TableBuilder(
        scope.catalog,
        (
            (schema, name, None, None)
            for schema in scope.schema_names
            for _, name, is_temporary in query(f"SHOW TABLES IN {sql.table(TableName(scope.catalog, schema, ''))}")
            if not is_temporary
        ),
    )
    wanted = [table for table in builder.tables if scope.needs_columns(table.name)]
    refused = describe_each(query, sql, wanted)
    if wanted and len(refused) == len(wanted):  # the other system is probably out of reach
        raise refused[wanted[0].name]
    for table in (table for table in wanted if table.name in refused):
        table.unusable = f"DESCRIBE TABLE failed: {refused[table.name]}"
    within = f"catalog_name = {sql.literal(scope.catalog)} AND schema_name IN ({scope.schemas})"
    builder.add_tags(scope.query_tags(tags_query("system.information_schema", within)))
    return builder.tables


def tags_query(views: str, condition: str) -> str:
    return f"""
        SELECT schema_name, table_name, CAST(NULL AS STRING), tag_name, tag_value
        FROM {views}.table_tags WHERE {condition}
        UNION ALL
        SELECT schema_name, table_name, column_name, tag_name, tag_value
        FROM {views}.column_tags WHERE {condition}
    """
