"""One state of a project, with all that the lineage needs to answer for it."""

from functools import cached_property

from lookgen.analysis.lineage.binding import Binder
from lookgen.analysis.lineage.confined import Confined
from lookgen.analysis.lineage.following import Lineage
from lookgen.analysis.lineage.known import KnownTables
from lookgen.analysis.lineage.near import Near
from lookgen.analysis.lineage.outlooks import Outlooks
from lookgen.analysis.lineage.snippets import Snippets
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.stored.ledger import How, digest, key_of
from lookgen.warehouse.syntax import SqlSyntax


class State:
    """One state of a project, with the parts of its lineage, each made when it is first needed.

    With no `known`, tables are as the project remembers them.
    """

    def __init__(self, project: ResolvedProject, syntax: SqlSyntax | None, known: KnownTables | None = None) -> None:
        self.project, self.syntax, self.snippets = project, syntax, Snippets(syntax)
        self._given = known

    @cached_property
    def known(self) -> KnownTables:
        return self._given or KnownTables(self.project)

    @cached_property
    def binder(self) -> Binder:
        return Binder(self.project, self.snippets, self.known)

    def for_drift(self) -> "State":
        """Gives this state with a lineage that guesses at no unknown table, since only a known one can drift."""
        state = State(self.project, self.syntax, self.known)
        state.snippets, state.near = self.snippets, self.near
        state.confined, state.outlooks = self.confined, self.outlooks
        state.binder = Binder(self.project, self.snippets, self.known, only_known=True)
        return state

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage(self.binder, self.is_masked)

    @cached_property
    def near(self) -> Near:
        return Near(self.binder)

    @cached_property
    def confined(self) -> Confined:
        return Confined(self.binder, self.syntax)

    @cached_property
    def outlooks(self) -> Outlooks:
        return Outlooks(self.binder, self.confined)

    def is_masked(self, view: View, path: str) -> bool:
        entry = self.project.ledger.entries.get(key_of(view.record.table)) if view.record else None
        return entry is not None and any(
            each.column == digest(path) and each.how is How.MASKED for each in entry.columns
        )
