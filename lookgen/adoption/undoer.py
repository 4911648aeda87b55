"""Gives adopted views back, each as one plain hand-written view, if it can prove that nobody would notice."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from lookgen.adoption.decisions import Rule
from lookgen.adoption.giving_back import GivingBack, Placement, give_back
from lookgen.adoption.proof import Proof, ViewObjection, first_at_fault
from lookgen.adoption.reasons import Culprit, Reason
from lookgen.analysis.verdict import verdict
from lookgen.catalog import NO_TAGS
from lookgen.catalog.selection import glob_matches
from lookgen.errors import SettingsError
from lookgen.findings import Finding, Severity
from lookgen.generation.rules import Matcher
from lookgen.lookml.tree import Node
from lookgen.plumbing.text import suggestion
from lookgen.project.files import Project
from lookgen.project.handwritten import is_editable
from lookgen.result.changes import Change, ChangeKind
from lookgen.settings.model import Settings
from lookgen.settings.rules import TableRule
from lookgen.stored.record import ViewRecord
from lookgen.warehouse.dialects import dialect_named

log = logging.getLogger(__name__)


class Undoer:
    def __init__(self, project: Project, settings: Settings) -> None:
        self._project, self._match = project, Matcher(settings.tables)
        self._syntax = dialect_named(settings.dialect).sql if settings.dialect else None
        self._in_catalogs = Counter(record.table[1:] for record in project.generated.values())
        self.undone: list[Placement] = []
        self.left: dict[str, Reason] = {}

    def undo(self, globs: Sequence[str]) -> GivingBack:
        """Gives back the views that match, or every adopted one. A view that fails in one file is tried in the next."""
        choices = {self._project.generated[path].view: self._choices(path) for path in self._chosen(globs)}
        while True:
            log.info("Checking that nothing changes")
            self.undone = [each[0] for each in choices.values() if each]
            giving_back, found = self._tried(self.undone)
            if not (found and self.undone):
                return giving_back
            by_view = {name: each for each in reversed(found) for name in each.views}
            if not by_view:
                first, objection = first_at_fault(self.undone, found[0], lambda some: self._tried(some)[1])
                by_view = {first.record.view: objection}
            for name, objection in by_view.items():
                failed = choices[name].pop(0)
                if not choices[name]:
                    self.left[name] = objection.as_reason(Culprit(failed.path, 1))

    @property
    def rules(self) -> dict[str, Rule]:
        """Gives the rules that replace adopt's, and keep the next run from generating the views again."""
        return {self._key(each.record): {"handwritten": each.record.view} for each in self.undone}

    def idle_rules(self) -> Iterator[Finding]:
        for record in (each.record for each in self.undone):
            for rule in (each for each in self._rules_of(record) if each.is_exact and not each.is_bound):
                message = f"the rule {rule.where} no longer shapes view {record.view}, which has what it said"
                fix = "Remove it, unless you may adopt the view again."
                yield Finding("rule-unused", message, fix, severity=Severity.NOTE)

    def _rules_of(self, record: ViewRecord) -> list[TableRule]:
        return self._match(record.table, [record.view], NO_TAGS)

    def _adopts_rule(self, record: ViewRecord) -> TableRule | None:
        return next((rule for rule in self._rules_of(record) if rule.is_bound and rule.options.name), None)

    def _key(self, record: ViewRecord) -> str:
        rule = self._adopts_rule(record) or next((each for each in self._rules_of(record) if each.is_bound), None)
        table = record.table
        return rule.key if rule else str(table) if self._in_catalogs[table[1:]] > 1 else ".".join(table[1:])

    def _chosen(self, globs: Sequence[str]) -> list[str]:
        """Lists the generated files of the views to give back. One that was never adopted must be named exactly."""
        project = self._project
        names = [*project.handwritten_views, *project.resolved.sources.generated_views]
        for glob in globs:
            if not any(glob_matches(glob, name) for name in names):
                raise SettingsError(f"there is no view {glob}.{suggestion(glob, names)}")
            if (record := project.resolved.sources.generated_views.get(glob)) and record.array:
                raise SettingsError(f"view {glob} is of an array, and goes with the view of its table. Name that.")

        def is_chosen(record: ViewRecord) -> bool:
            is_meant = not globs or any(glob_matches(glob, record.view) for glob in globs)
            return record.view in globs or (is_meant and self._adopts_rule(record) is not None)

        return [path for path, record in project.generated.items() if is_chosen(record)]

    def _choices(self, path: str) -> list[Placement]:
        """Lists the places that a view may go to, best first: the file that it came from, and last a new one."""
        project, record = self._project, self._project.generated[path]
        if path in project.frozen:
            self.left[record.view] = Reason(
                "something stands above lookgen's header, and would be lost", Culprit(path, 1)
            )
            return []

        def unlikeliness(node: Node) -> tuple[bool, ...]:
            is_including = path in project.resolved.includes.named_in(node.path)
            is_named_so = PurePosixPath(node.path).name.partition(".")[0].lower() == record.view.lower()
            return (
                not is_including,
                not node.get("sql_table_name"),
                not node.path.endswith(".view.lkml"),
                not is_named_so,
            )

        nodes = project.resolved.whole.statements.get(("view", record.view), ())
        homes = sorted(
            (each for each in nodes if each.is_refinement and is_editable(project, each.path)), key=unlikeliness
        )
        return [Placement(path, record, home) for home in (*homes, None)]

    def _tried(self, views: Sequence[Placement]) -> tuple[GivingBack, list[ViewObjection]]:
        giving_back, old = give_back(views, self._project), self._project.resolved
        own = {view.view for each in views for view in each.record.all_views}

        def is_unseen(change: Change) -> bool:
            """Whether the change only takes a view from a model that had it through a wildcard, and never used it."""
            is_gone = change.kind is ChangeKind.VIEW_REMOVED and change.view in own and not change.explore
            return is_gone and not any(change.view in old.models[name].views_in_use for name in change.models)

        proof = Proof(old, giving_back.after, {each.record.view for each in views})
        return giving_back, list(proof.objections(verdict(old, giving_back.after, self._syntax), is_unseen))
