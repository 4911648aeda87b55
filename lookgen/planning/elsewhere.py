"""Finds the tables that people's SQL reads in schemas which the run has not read."""

from itertools import islice

from lookgen.analysis.drift.sites import tables_in
from lookgen.analysis.lineage.sites import sites_in
from lookgen.analysis.lineage.snippets import Snippets
from lookgen.analysis.lineage.tables import is_pattern
from lookgen.analysis.lineage.tracing import OF_VIEW
from lookgen.project.files import Project
from lookgen.warehouse.reading import Reading

_NOT_SCHEMAS = (OF_VIEW, "", "information_schema", "pg_catalog")


def tables_elsewhere(project: Project, reading: Reading) -> list[tuple[str, str]]:
    """Lists the schema and name, in lower case, of each table that people's SQL reads in a schema that was not read.

    One that has a generated view is left to the job that made it.
    """
    if not project.others or not (reading.selection.schemas or reading.selection.models):
        return []
    resolved, sources = project.resolved, project.resolved.sources
    files = (*resolved.paths, *resolved.imported_paths)
    paths = [path for path in files if path not in sources.records and path not in sources.dashboards]
    snippets = Snippets(reading.sql)
    sites = [site for site in sites_in(resolved, paths, snippets) if site.snippet.may_name_tables]
    snippets.trace_ahead(site.snippet for site in sites)
    names = {table for site in sites for table, _ in tables_in(site)}
    catalogs = {catalog.lower() for catalog, _ in reading.schemas}
    named = {
        (name[-2].lower(), name[-1].lower())
        for name in names
        if len(name) == 2 or (len(name) > 2 and name[-3].lower() in catalogs)
    }
    read = {table.name.schema.lower() for table in (*reading.tables, *reading.unselected) if table.columns}
    read |= {schema.lower() for _, schema in reading.selection.unread}
    with_views = {(each.table.schema.lower(), each.table.table.lower()) for each in project.generated.values()}
    return sorted(
        (schema, table)
        for schema, table in named - with_views
        if schema not in read and schema not in _NOT_SCHEMAS and not (is_pattern(schema) or is_pattern(table))
    )


def tables_astray(project: Project, reading: Reading) -> list[tuple[str, str]]:
    """If a schema has lost all its tables, gives the name of one, to be looked for in every schema."""
    standing = {table.name[:2] for table in reading.every_table}
    readings = [reading, *filter(None, [reading.elsewhere])]
    shapes = (name for name, shape in project.ledger.shapes.items() if not shape.is_gone)
    known = () if reading.selection.models else (*(each.table for each in project.generated.values()), *shapes)
    lost = (name for name in known if name[:2] not in standing and any(each.has_read(*name[:2]) for each in readings))
    return [("*", name.table) for name in islice(lost, 1)]
