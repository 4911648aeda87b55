"""Pairs each generated file with the table that it is for."""

from lookgen.catalog import TableName
from lookgen.errors import LookgenError, SettingsError
from lookgen.lookml.parser import may_declare
from lookgen.plumbing.text import counted, listed, shown
from lookgen.project.files import Project, file_names
from lookgen.stored.record import VIEW_SUFFIX, ViewRecord, is_generated, read_record
from lookgen.warehouse.reading import Reading


def paths_by_table(project: Project, reading: Reading) -> dict[TableName, str]:
    """Gives the path of each table's generated view.

    A dbt or Dataform model is known by its id wherever it is built, and any other table by its name.
    """
    identity = reading.sql.identity
    built_as = {table.id: identity(table.name) for table in reading.tables if table.id}
    # A model that gains versions keeps its view, if one of them keeps its table's name.
    versioned = {(_unversioned(id_), name.table): name for id_, name in built_as.items()}
    for record in project.generated.values():
        if record.id and (name := versioned.get((_unversioned(record.id), identity(record.table).table))):
            built_as.setdefault(record.id, name)
    by_id = {built_as[record.id] for record in project.generated.values() if record.id in built_as}
    paths: dict[TableName, str] = {}
    by_view: dict[str, str] = {}
    for path, record in project.generated.items():
        key = built_as.get(record.id) or identity(record.table)
        if key in by_id and record.id not in built_as:
            key = key._replace(table=f"{key.table}\0{path}")  # another model has taken its table's name
        first = paths.setdefault(key, path)
        holders = [first, *(by_view.setdefault(view.view, path) for view in record.all_views)]
        if other := next((holder for holder in holders if holder != path), None):
            raise LookgenError(
                f"{other} and {path} are for the same table, or have the same view name.\n"
                "Delete the one that your dashboards do not use, and run again."
            )
    return paths


def refuse_mixed_up_files(project: Project, reading: Reading) -> None:
    """Refuses a generated view under another table's file name.

    It would pass for a person's copy, and freeze both tables.
    """
    strays = [
        path for path in project.others if path.startswith(f"{project.base}/") and is_generated(project.files[path])
    ]
    names = {table.name.table.lower() + VIEW_SUFFIX for table in reading.tables} if strays else set()
    for path in strays:
        if (name := path.rpartition("/")[2]) in names:
            record = read_record(project.files[path], path)
            if name not in file_names(record) and record.view in may_declare(project.files[path], "view"):
                raise LookgenError(
                    f"{path} holds the generated view of another table, {shown(record.table)}.\n"
                    f"Restore {project.base}/ from git, and run again. If the file is your own, remove its header."
                )


def _unversioned(model: str) -> str:
    return ".".join(model.split(".")[:3]) if model.startswith("model.") else model


def check_inputs(records: list[ViewRecord], inputs: tuple[str, ...]) -> None:
    """Refuses a run that lacks an input which some views were made with.

    They would lose their descriptions, keys or rules.
    """
    poorer = [record for record in records if not set(record.inputs) <= set(inputs)]
    if poorer:
        missing = " and ".join(
            sorted({f"`{name}`" for record in poorer for name in record.inputs if name not in inputs})
        )
        raise SettingsError(
            f"this run lacks {missing}, which {counted(len(poorer), 'view')} had "
            f"({listed([record.view for record in poorer], 4)}).\n"
            "Give it, or exclude those tables. To rewrite them without it, add --allow-fewer-inputs."
        )
