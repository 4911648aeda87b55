"""Gives each field that a user's template or rule has made the grants of all that it reads."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from lookgen.analysis.access.paths import Access, Path
from lookgen.analysis.lineage.origins import StepKind
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.steps import generated_from
from lookgen.analysis.lineage.tables import folded
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.catalog import TableName
from lookgen.generation.views.file import RenderedView
from lookgen.generation.views.job import UNREFINED, Refinements
from lookgen.lookml.editing import Edit, edited, set_parameters, statements
from lookgen.lookml.language import GRANTS
from lookgen.plumbing.forking import on_all_cores
from lookgen.plumbing.packing import pack
from lookgen.stored.record import VIEW_SUFFIX
from lookgen.warehouse.syntax import SqlSyntax


def with_readers_guarded(
    views: Mapping[TableName, RenderedView], refined: Refinements, syntax: SqlSyntax
) -> dict[TableName, RenderedView]:
    """Gives each generated field the grants of all that it reads.

    Looker does not hand a field's grants on to those that read it, and only the lineage tells which those are.
    """
    due = [name for name, view in views.items() if view.may_lack_grants]
    guarded = on_all_cores(lambda name: _guarded(views[name], refined, syntax), due)
    return {**views, **dict(zip(due, guarded, strict=True))}


def _guarded(file: RenderedView, refined: Refinements, syntax: SqlSyntax) -> RenderedView:
    path, text = file.record.view + VIEW_SUFFIX, file.text
    access = Access(State(ResolvedProject({path: text}, {path: file.record}), syntax))
    edits: list[Edit] = []
    for view in filter(None, (access.project.whole.view(each.view) for each in file.record.all_views)):
        edits += _missing_grants(view, file, refined.get(view.name, UNREFINED).grants, access)
    return replace(file, packed=pack(edited(text, edits))) if edits else file


def _missing_grants(
    view: View, file: RenderedView, refined: Mapping[str, tuple[str, ...]], access: Access
) -> Iterator[Edit]:
    table, of_columns = folded(file.record.table), {each.path.lower(): each.grants for each in file.protection.columns}
    needed: dict[str, set[str]] = {}
    for reader in (each for each in access.readers(view, access.project.whole) if each.name):
        own = needed.setdefault(reader.block.name, set())
        if reader.origin.table == table and generated_from(view, reader.block) != reader.origin.path:
            own.update(grant for column, grants in of_columns.items() if _reads(reader, column) for grant in grants)
        for other in access.ways_to(reader.origin.table).readers:
            if other.is_protecting and _reads(reader, other.origin.path):
                own.update(step.text for step in other.guards if step.kind is StepKind.GRANT)
    for block in view.field_blocks:
        given = {*block.items(GRANTS), *view.block.items(GRANTS), *refined.get(block.name, ())}
        if needed.get(block.name, set()) - given:
            grants = tuple(sorted({*needed[block.name], *block.items(GRANTS)}))
            yield from set_parameters(block.node, statements({GRANTS: grants}))


def _reads(reader: Path, column: str) -> bool:
    """Whether a field reads a column, and so needs its grants.

    A member that has a dimension of its own does not count: it has been given what it needs of the grants around it.
    """
    is_within = (
        reader.origin.path.startswith(f"{column}.") and reader.origin.path in reader.view.generated_columns.values()
    )
    return reader.overlaps(column) and not is_within
