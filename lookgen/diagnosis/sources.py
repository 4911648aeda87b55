"""The warehouse, and dbt's or Dataform's artifacts, read as a run reads them."""

from collections.abc import Sequence

from lookgen.catalog import Table
from lookgen.catalog.selection import Selection
from lookgen.diagnosis.examination import Examination
from lookgen.findings import Finding
from lookgen.pipeline.tables import read_selection, read_warehouse
from lookgen.plumbing.text import counted, listed
from lookgen.result.items import Health
from lookgen.settings.model import Settings
from lookgen.warehouse.reading import Reading


class _WarehouseFailedError(Exception):
    """The warehouse's failure has been reported, and what needs the warehouse cannot go on."""


def examine_sources(exam: Examination, settings: Settings) -> list[Table]:
    """Tries the warehouse and any artifacts, and gives the selected tables if they can be read."""
    tool = "dbt" if settings.dbt else "dataform" if settings.dataform else ""
    reported: list[Finding] = []

    def read(settings: Settings, selection: Selection, *, for_models: bool) -> Reading:
        with exam.trying("warehouse"):
            reading = read_warehouse(settings, selection, for_models=for_models)
            _describe_warehouse(exam, reading, for_models=for_models)  # before the artifacts add keys and tags
            reported.extend(reading.findings)
            return reading
        raise _WarehouseFailedError

    try:
        reading = read_selection(settings, read)
    except _WarehouseFailedError:
        if tool:
            exam.add(tool, Health.SKIPPED, "its artifacts are read, but cannot be compared with the warehouse")
        return []
    except Exception as error:
        exam.add_error(tool or "settings", error)
        reading = None
    if tool and reading:
        _describe_models(exam, tool, reading, reported)
    if settings.dbt and settings.warehouse is None:
        exam.add("warehouse", Health.SKIPPED, "none is given, so columns come from dbt's catalog.json")
    elif not exam.has("warehouse"):
        with exam.trying("warehouse"):
            alone = read_warehouse(settings, settings.selection, for_models=bool(tool))
            _describe_warehouse(exam, alone, for_models=False)
    return reading.tables if reading else []


def _describe_warehouse(exam: Examination, reading: Reading, *, for_models: bool) -> None:
    tables = reading.tables
    if not tables:
        seen = listed([".".join(filter(None, each)) for each in reading.schemas]) or "none"
        message = f"the login works, but sees no selected table. The schemas that it sees: {seen}"
        fix = "Build the models" if for_models else "Check catalogs, schemas, include and exclude"
        exam.add("warehouse", Health.FAILED, message, f"{fix}, and see that the login has grants on them.")
    else:
        tags = sum(len(table.tags) + sum(len(column.tags) for column in table.columns) for table in tables)
        schemas = counted(len({table.name[:2] for table in tables}), "schema")
        seen = f"{counted(len(tables), 'table')} in {schemas}, with {_keys(tables)} and {counted(tags, 'tag')}"
        others = f"; {len(reading.unselected):,} more not selected" * bool(reading.unselected)
        exam.add("warehouse", Health.OK, f"the login sees {seen}{others}")
        _describe_unusable(exam, "warehouse", tables, "Check the login's grants, or exclude what needs no view.")
        if closed := [table.name for table in tables if not table.readable]:
            fix = "Grant it USAGE and SELECT, or exclude what needs no view."
            exam.add("warehouse", Health.WARNING, f"the login may not read {listed(closed, 3)}", fix)
        if not (for_models or any(table.primary_key or table.other_keys for table in tables)):
            fix = "Declare them in the warehouse, or give primary_key rules. If they are declared, check the grants."
            exam.add("warehouse", Health.WARNING, "no table shows a primary key, and lookgen never guesses one", fix)
    exam.add_findings("warehouse", reading.findings)


def _describe_models(exam: Examination, tool: str, reading: Reading, reported: Sequence[Finding]) -> None:
    tables = reading.tables
    built = [table for table in tables if not table.unusable]
    message = f"{counted(len(tables), 'model')} selected and {len(built):,} built, with {_keys(built)}"
    if built:
        exam.add(tool, Health.OK, message)
    else:
        fix = "Build them." if tables else "Check resources, tags, folders, packages, schemas and include."
        exam.add(tool, Health.FAILED, message, fix)
    _describe_unusable(exam, tool, tables if built else [], "Build the project, and write its artifacts again.")
    exam.add_findings(tool, (each for each in reading.findings if each not in reported))


def _describe_unusable(exam: Examination, part: str, tables: Sequence[Table], fix: str) -> None:
    by_reason: dict[str, list[str]] = {}
    for table in tables:
        if table.unusable:
            by_reason.setdefault(table.unusable, []).append(str(table.name))
    skipped = (
        Finding("table-skipped", f"no view for {listed(names, 3)}: {why}", fix) for why, names in by_reason.items()
    )
    exam.add_findings(part, skipped)


def _keys(tables: Sequence[Table]) -> str:
    primary = sum(bool(table.primary_key or table.other_keys) for table in tables)
    return (
        f"{counted(primary, 'primary key')}, {counted(sum(len(each.foreign_keys) for each in tables), 'foreign key')}"
    )
