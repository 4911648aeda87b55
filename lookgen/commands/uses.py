from dataclasses import replace
from pathlib import Path

from lookgen.analysis.readers.naming import Referent, readers_near, referents
from lookgen.analysis.readers.uses import Uses
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.commands.running import public
from lookgen.errors import SettingsError
from lookgen.findings import Finding
from lookgen.looker.instance import Looker
from lookgen.plumbing.text import counted, shown, suggestion
from lookgen.project.links import unread_folders
from lookgen.project.local import from_here, resolve_folder, seen_from_here
from lookgen.result import Outcome
from lookgen.result.items import Use
from lookgen.result.kinds import UsesResult
from lookgen.settings import values
from lookgen.settings.layers import local_settings
from lookgen.warehouse.dialects import dialect_named
from lookgen.warehouse.queries import table_named


@public
def uses(
    name: str,
    *,
    dialect: str | None = None,
    config: str | Path | None = None,
    project: str | Path | None = None,
    looker_url: str | None = None,
    looker_client_id: str | None = None,
    looker_client_secret: str | None = None,
) -> UsesResult:
    """Lists what reads a column, a table, a view or a field, directly and through other fields, with file and line."""
    settings = local_settings(
        config,
        project=project,
        dialect=dialect,
        looker_url=looker_url,
        looker_client_id=looker_client_id,
        looker_client_secret=looker_client_secret,
    )
    name = values.trimmed(name, "name")
    root, syntax = Path(settings.project), dialect_named(settings.dialect).sql if settings.dialect else None
    parts = table_named(name) or tuple(name.split("."))
    if not all(parts):
        raise SettingsError(
            f"{shown(name)} is not a name, such as marts.orders, marts.orders.discount or orders.total."
        )
    resolved, findings = resolve_folder(root)
    readers = readers_near(parts, resolved, syntax)
    meant = referents(parts, resolved, readers)
    search = Uses(resolved, readers)
    found = list(map(search.with_offers, search.of(meant)))
    findings += resolved.sources.faults_so_far()
    findings += (Finding("lookml-unread", each.problem, each.fix, each.path) for each in unread_folders(root))
    findings = seen_from_here(findings, root)
    if not (found or any(each.is_known for each in meant)):
        doubt = f"\nIt may be in what cannot be read: {findings[0]}." if findings else ""
        what = f"the project has no table, column, view or field called {shown(name)}"
        raise SettingsError(f"{what}.{_nearest(name, resolved)}{doubt}")
    folder = from_here(root)
    found = [replace(use, place=str(folder / use.place)) for use in found]
    counts = {"direct": sum(not use.through for use in found), "indirect": sum(bool(use.through) for use in found)}
    with Looker(settings) as looker:
        usage = looker.usage_of(search, resolved)
    summary = _summary(name, meant, found, is_asked=usage is not None)
    return UsesResult(Outcome.PASSED, summary, findings=findings, counts=counts, uses=found, usage=usage)


def _summary(name: str, meant: list[Referent], found: list[Use], *, is_asked: bool) -> str:
    what = f"{' or '.join(dict.fromkeys(each.kind for each in meant))} {shown(name)}"
    where = " in the LookML" * is_asked
    if not found:
        return f"Nothing{where} uses {what}."
    return f"{counted(len(found), 'use')} of {what}{where}, {sum(not use.through for use in found):,} direct."


def _nearest(name: str, project: ResolvedProject) -> str:
    owner, records = name.partition(".")[0], project.sources.generated_views.values()
    view = project.whole.view(owner)
    known = [*project.whole.names("view"), *(f"{owner}.{field}" for field in (view.fields if view else ()))]
    for record in records:
        table = ".".join(record.table[1:]).lower()
        known += [table, *(f"{table}.{each.column}" for each in record.columns if table in name.lower())]
    return suggestion(name, known)
