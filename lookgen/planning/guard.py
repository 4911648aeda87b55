"""Refuses a read that looks like a mistake or a lost grant."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from lookgen.catalog import TableName
from lookgen.catalog.selection import path_matches
from lookgen.errors import LookgenError, NeedsPersonError, SettingsError
from lookgen.findings import Finding
from lookgen.plumbing.text import counted, listed, shown, suggestion
from lookgen.project.files import Project
from lookgen.result.changes import Change, ChangeKind
from lookgen.settings.model import Settings
from lookgen.stored.record import ViewRecord
from lookgen.warehouse.reading import Reading

_ALWAYS_ALLOWED = 5
_TABLE_ADVICE = (
    "The warehouse shows only what this login may read, so check its grants.\n"
    "If the tables are really gone, run again with --allow-mass-deletion."
)
_MODEL_ADVICE = (
    "Check that the artifacts are from the right branch and target.\n"
    "If the models are really gone, run again with --allow-mass-deletion."
)


def check_selection(reading: Reading, existing: Collection[TableName], *, has_views: bool) -> None:
    """A selection that matches nothing, and never did, is a slip of the hand. `has_views` says that it did."""
    selection = reading.selection
    if selection.unread:  # which may have what seems to be missing
        return
    known = {*reading.schemas, *(name[:2] for name in existing)}
    if unmatched := [each for each in selection.schemas if not any(path_matches(each, schema) for schema in known)]:
        visible = sorted({schema for _, schema in reading.schemas})
        patterns = " or ".join(f'"{each}"' for each in unmatched)
        raise SettingsError(
            f"no schema matches {patterns}.{suggestion(unmatched[0], visible)}",
            advice=f"There are: {listed(visible, 20) or 'none'}.",
        )
    if not has_views and reading.tables and not any(table.readable for table in reading.tables):
        raise LookgenError(
            "this login may read none of the selected tables.", advice="Grant it USAGE and SELECT on them."
        )
    if has_views or selection.adds_only or any(table.columns for table in reading.tables):
        return
    if selection.models:
        problem = "none of the selected models is built" if reading.tables else "the selection has no model"
        notes = "".join(
            f"\nNote that {each.message}. {each.fix}" for each in reading.findings if each.code == "packages-left-out"
        )
        raise SettingsError(
            f"{problem}.", advice=f"Check the selection, and that the models are built on this target.{notes}"
        )
    if not reading.tables:
        filters = " that passes include and exclude" if selection.include or selection.exclusions else ""
        raise SettingsError(
            f"{listed(selection.schemas or selection.catalogs)} has no table{filters}.",
            advice="Check the selection, and this login's grants.",
        )


def unchosen_schemas(project: Project, settings: Settings, views: Iterable[ViewRecord]) -> Iterator[Change]:
    """With no selection, a first run takes all that the login can see, developers' own schemas too."""
    if (
        project.generated
        or settings.catalogs
        or settings.schemas
        or settings.include
        or settings.dbt
        or settings.dataform
    ):
        return
    if len(schemas := sorted({TableName(*view.table[:2], "") for view in views})) > 1:
        message = f"nothing selects the schemas, so this first run takes all {len(schemas):,}: {listed(schemas, 20)}"
        fix = "Name those that you want in `schemas`, or merge by hand if it is all of them."
        yield Change(ChangeKind.SCHEMA_ADDED, message, after=", ".join(map(str, schemas)), fix=fix)


def unmatched_includes(reading: Reading, existing: Collection[TableName]) -> Iterator[Finding]:
    names = [*(table.name for table in reading.tables), *existing]
    plain = {name.table.lower() for name in names}
    for pattern in reading.selection.include:
        if pattern.lower() not in plain and not any(path_matches(pattern, name) for name in names):
            yield Finding("include-unused", f"include has {shown(pattern)}, which matches no table")


def check_deletions(
    reading: Reading, doomed: Sequence[TableName], in_reach: int, remaining: Collection[TableName]
) -> None:
    """`in_reach` counts the views that the run could touch. `remaining` are the tables that still stand."""
    by_schema = Counter(name[:2] for name in doomed)
    # A manifest says outright that a model has left, so an emptied schema is no sign of trouble there.
    standing = {name[:2] for name in (doomed if reading.selection.models else remaining)}
    too_many = len(doomed) > max(_ALWAYS_ALLOWED, in_reach / 5)
    if doomed and (too_many or not reading.tables or by_schema.keys() - standing):
        (_, schema), most = by_schema.most_common(1)[0]
        if not too_many and by_schema.keys() - standing:
            source = f'leaving none of schema "{min(by_schema.keys() - standing)[1]}"'
        else:
            source = f'{"all" if most == len(doomed) else most} from schema "{schema}"'
        raise NeedsPersonError(
            f"{len(doomed):,} of {counted(in_reach, 'view')} would be deleted, {source}.\n"
            + (_MODEL_ADVICE if reading.selection.models else _TABLE_ADVICE)
        )
