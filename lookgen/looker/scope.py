"""Works out what a query must name to feel a change."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from lookgen.analysis.lineage.sites import sites_in
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.tables import names_of
from lookgen.analysis.readers.fields import FieldReaders
from lookgen.analysis.readers.naming import Referent, of_lookml
from lookgen.analysis.readers.sql import SqlReaders, Target
from lookgen.analysis.readers.uses import Uses
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.result.changes import REMOVALS, Change, ChangeKind
from lookgen.warehouse.syntax import SqlSyntax

_KEYS = (ChangeKind.KEY_CHANGED, ChangeKind.KEY_ADDED)  # every sum of the view rests on its key
_OTHER_MEANING = (
    *(ChangeKind.REPOINTED, ChangeKind.KIND_CHANGED, ChangeKind.TYPE_CHANGED),
    *(ChangeKind.SQL_CHANGED, ChangeKind.PARAMETER_CHANGED, *_KEYS),
)


@dataclass(frozen=True)
class Affected:
    fields: frozenset[tuple[str, str]] = frozenset()  # by view, under any alias
    # By model and explore: an alias, or alias.field, or "" for all of it.
    parts: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    models: tuple[str, ...] = ()  # if only these of the project's see the fields change

    def parts_of(self, explore: str) -> set[str]:
        """Gives an explore's affected parts in whichever model, as when another project imports the explore."""
        return set().union(*(parts for (_, name), parts in self.parts.items() if name == explore))


def affected_by_readers(project: ResolvedProject, readers: Uses) -> Affected:
    """Gives the fields that were reached, and the joins and explores whose conditions read one."""
    parts: dict[tuple[str, str], set[str]] = {}
    for model, subject in readers.conditions:
        parts.setdefault((model.name, subject.name), set()).update(
            _with_joined(project, model.name, subject.name, subject.part)
        )
    return Affected(frozenset((each.view.lower(), each.name.lower()) for each in readers.fields), parts)


class Scopes:
    """Works out what each change to one project affects."""

    def __init__(self, before: ResolvedProject, syntax: SqlSyntax | None) -> None:
        self._project, self._syntax = before, syntax
        self._references = FieldReaders(before)

    def of(self, change: Change) -> Affected | None:
        """Gives what a change affects, or None where nothing that a query can name goes or changes its meaning."""
        if change.kind not in (*REMOVALS, *_OTHER_MEANING):
            return None
        if change.explore:
            return self._of_explore(change)
        if change.view:
            return self._of_view(change)
        if change.before in change.models or change.parameter == "connection":
            models = filter(None, map(self._project.models.get, change.models))
            return Affected(parts={(model.name, each.name): {""} for model in models for each in model.explores})
        return None

    def _of_explore(self, change: Change) -> Affected | None:
        if change.kind is ChangeKind.VIEW_REMOVED and not (change.join or change.before):
            return None  # a roll-up, which no query names
        return Affected(
            parts={
                (model, change.explore): {name.lower() for name in change.fields}
                or _with_joined(self._project, model, change.explore, change.join)
                for model in change.models or ("",)
            }
        )

    def _of_view(self, change: Change) -> Affected:
        project, view = self._project, change.view
        is_whole = change.kind in (ChangeKind.VIEW_REMOVED, *_KEYS) or not (change.fields or change.column)
        names = [(view,)] if is_whole else [(view, name) for name in change.fields]
        meant = [referent for name in names for referent in of_lookml(name, project)]
        record = project.sources.generated_views.get(view)
        if record and change.column and change.kind not in REMOVALS:  # where it goes, its readers hold the merge
            table = Target(tuple(names_of(record, project.sources.constants())))
            meant.append(Referent("column", table, change.column.lower()))
        readers = Uses(project, self._sql, self._references)
        readers.of(meant)
        return replace(affected_by_readers(project, readers), models=change.models)

    @cached_property
    def _sql(self) -> SqlReaders:
        project = self._project
        peoples = [path for path in project.paths if path not in project.sources.records]
        state = State(project, self._syntax)
        return SqlReaders(state, sites_in(project, [*peoples, *project.imported_paths], state.snippets))


def _with_joined(project: ResolvedProject, model: str, name: str, alias: str) -> set[str]:
    """Gives an alias, and those that are joined through it."""
    explore = (project.models.get(model) or project.whole).explore(name) if alias else None
    leaning = {key: explore.joined_to(join) for key, join in explore.joins.items()} if explore else {}
    found = [alias]
    for each in found:
        found += [key for key, others in leaning.items() if each in others and key not in found]
    return {each.lower() for each in found}
