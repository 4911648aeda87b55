"""The few differences that adopting a view may make."""

from collections.abc import Iterator, Sequence

from lookgen.adoption.matching import Match, Way
from lookgen.adoption.proof import Proof, ViewObjection
from lookgen.analysis.compare.project import compare
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.verdict import verdict
from lookgen.plumbing.packing import PackedFiles
from lookgen.project.files import Project
from lookgen.result.changes import EXPOSURES, Change, ChangeKind
from lookgen.stored.record import EXPLORE_SUFFIX, VIEW_SUFFIX
from lookgen.warehouse.syntax import SqlSyntax


class Trial:
    """Finds the differences that going to `after` would make, beyond those that adopting may make."""

    def __init__(
        self,
        project: Project,
        after: ResolvedProject,
        matches: Sequence[Match],
        syntax: SqlSyntax,
        *,
        add_columns: bool,
    ) -> None:
        self._project, self._after, self._matches, self._add_columns = project, after, matches, add_columns
        self._ways = {each.view.name: each.way for each in matches}
        self._proof = Proof(self._without_generated(Way.REPLACING), after, self._ways)
        reviewed = verdict(self._proof.old, after, syntax)
        self.objections = [*self._proof.objections(reviewed, self._is_allowed), *self._against_refining(syntax)]
        # What people wrote has the last word over a generated view of the same name.
        self.overridden = [each for each in reviewed.changes if not each.harmless and Way.REFINING in self._due(each)]

    def _due(self, change: Change) -> set[Way]:
        return {self._ways[name] for name in self._proof.due_to(change.view)}

    def _is_allowed(self, change: Change) -> bool:
        if change.kind is ChangeKind.RESTYLED and change.parameter == "description" and not change.before:
            return True
        if self._add_columns and change.harmless and change.kind in (ChangeKind.FIELDS_ADDED, ChangeKind.VIEW_ADDED):
            return True
        ways = self._due(change)
        if Way.REFINING in ways:
            # Other SQL would change the generated measures of that field, or lift a rule's mask.
            return change.kind not in (*EXPOSURES, ChangeKind.SQL_CHANGED)
        if Way.EXTENDING in ways:
            return _only_adds(change)
        is_beneath = any(each.way.is_overlay and each.generated == change.place for each in self._matches)
        return is_beneath and change.harmless

    def _against_refining(self, syntax: SqlSyntax) -> Iterator[ViewObjection]:
        """Checks a hand-written view against its own past, where a generated namesake hid it from the verdict."""
        if used := {each.view.name for each in self._matches if each.way is Way.REFINING and each.has_users}:
            proof = Proof(self._without_generated(Way.REFINING), self._after, used)
            changes = compare(proof.old, self._after, syntax).changes
            yield from proof.against(each for each in changes if proof.due_to(each.view) and not _only_adds(each))

    def _without_generated(self, way: Way) -> ResolvedProject:
        """Gives the project as it is, less the generated files of the tables that are handed over in that way."""
        project, views = self._project, {each.generated for each in self._matches if each.way is way}
        if not views:
            return project.resolved
        gone = views | {path.removesuffix(VIEW_SUFFIX) + EXPLORE_SUFFIX for path in views}
        files = PackedFiles({path: text for path, text in project.files.packed.items() if path not in gone})
        records = {path: record for path, record in project.records.items() if path not in gone}
        return ResolvedProject(files, records, project.resolved, ledger=project.ledger)


def _only_adds(change: Change) -> bool:
    return change.harmless or change.kind is ChangeKind.KEY_ADDED
