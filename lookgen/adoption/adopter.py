"""Adopts as many of some views as it can prove that nobody would notice."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing

from lookgen.adoption.allowances import Trial
from lookgen.adoption.decisions import Decider, Decisions, Rule
from lookgen.adoption.files import Adopted, Handover, hand_over, under_rules
from lookgen.adoption.matching import Match, TableFinder, Way
from lookgen.adoption.overlay import laid_over
from lookgen.adoption.proof import ViewObjection, first_at_fault
from lookgen.adoption.reasons import CannotAdoptError, Culprit, Reason
from lookgen.analysis.resolve.model import parents_in
from lookgen.analysis.resolve.objects import View
from lookgen.catalog import Table, TableName
from lookgen.errors import SettingsError
from lookgen.findings.codes import TABLE_UNREADABLE
from lookgen.generation.config import RunConfig
from lookgen.generation.tables import Handwritten, TableRenderer
from lookgen.generation.views.file import RenderedView
from lookgen.lookml.blocks import Block
from lookgen.lookml.tree import Node
from lookgen.planning.shards import settle_shards
from lookgen.plumbing.forking import ahead_of_time
from lookgen.plumbing.text import one_line, shown
from lookgen.project.editing.drafts import Draft
from lookgen.project.files import Project
from lookgen.project.handwritten import TableView, views_over
from lookgen.result.changes import Change
from lookgen.settings.editing import SettingsTree
from lookgen.settings.model import ADOPTED_FILE
from lookgen.warehouse.reading import Reading

log = logging.getLogger(__name__)


class Adopter:
    def __init__(self, project: Project, reading: Reading, config: RunConfig, *, add_columns: bool) -> None:
        self._project, self._reading, self._config, self._add_columns = project, reading, config, add_columns
        self._tables = settle_shards(reading, project, config.settings)[0].tables
        self.finder = TableFinder(project, self._tables, reading.unselected)
        self.left: dict[TableView, Reason] = {}
        self.overridden: list[Change] = []  # what a hand-written view changes in a generated one of its name
        self.adopted: list[Adopted] = []
        self.viewless: list[TableName] = []  # tables that are to stay without a view
        self._ruled = {rule.key.lower(): rule for rule in config.settings.tables if rule.is_bound}
        self._in_catalogs = Counter(table.name[1:] for table in (*reading.tables, *reading.unselected))

    def leave_out_viewless_tables(self) -> None:
        """Marks the tables that the next run would give their first view, so that they stay without one."""
        project = self._project
        with_views = {*views_over(self._tables, project.resolved), *(each.table for each in project.generated.values())}
        others = [table for table in self._tables if table.name not in with_views]
        rendering = TableRenderer(self._config, {}, {}, Handwritten()).render(others)
        ids = {each.id for each in project.generated.values() if each.id}
        self.viewless = [view.record.table for view in rendering.views.values() if view.record.id not in ids]

    def adopt(self, views: Sequence[TableView], named: Collection[str] = ()) -> Handover:
        taken: dict[TableName, str] = {}
        unsettled = (view for view in views if not self.finder.extends_its_generated_view(view))
        matches = [match for view in unsettled if (match := self._matched(view, named))]
        # Of several views over one table, the one that is named after it has the best claim.
        matches.sort(key=_is_named_otherwise)
        with closing(ahead_of_time(self._decided, matches)) as decided_elsewhere:
            for done, match in enumerate(matches):
                log.info("Working out view %d of %d", done + 1, len(matches))
                early = next(decided_elsewhere)
                try:
                    if other := taken.get(match.table.name):
                        raise CannotAdoptError(f"a table has one generated view, and its table's is {other}")
                    self.adopted.append(Adopted(match, early or self._decided(match)))
                    taken |= {table.name: match.view.name for table in (match.table, *match.copies)}
                except CannotAdoptError as error:
                    self._leave(match.view, error)
        while True:
            log.info("Checking that nothing changes")
            handover, found = self._tried(self.adopted)
            if not (found and self.adopted):
                return handover
            self._withdraw(found)

    @property
    def rules(self) -> dict[str, Rule]:
        return self._rules_for(self.adopted)

    def _rules_for(self, views: Sequence[Adopted]) -> dict[str, Rule]:
        ruled = sorted((each for each in views if each.decisions.rule), key=_table_name)
        own = {self._key(each.match.table.name): each.decisions.rule for each in ruled}
        return own | {self._key(name): {"exclude": True} for name in self._left_out(views)}

    def _left_out(self, views: Sequence[Adopted]) -> list[TableName]:
        names = {*self.viewless, *(table.name for each in views for table in each.match.copies)}
        return sorted(name for name in names if self._key(name).lower() not in self._ruled)

    def _key(self, table: TableName) -> str:
        """Gives a rule's key for a table.

        The catalog varies with the environment, so it is left out where it can be.
        """
        return str(table) if self._in_catalogs[table[1:]] > 1 else ".".join(table[1:])

    def _matched(self, view: TableView, named: Collection[str]) -> Match | None:
        try:
            return self.finder.match(view, named)
        except CannotAdoptError as error:
            self._leave(view, error)
            return None

    def _leave(self, view: TableView, error: CannotAdoptError) -> None:
        self.left[view] = Reason(str(error), error.culprit or Culprit.at(view.naming))

    def _decided(self, match: Match) -> Decisions:
        view, sources = self._as_written(match.view), self._project.resolved.sources
        if match.way.is_overlay:
            (generated,) = sources.views_in(match.generated)[self._project.generated[match.generated].view]
            return laid_over(view, generated, self._reading.sql, has_users=match.has_users)
        rule = self._ruled.get(self._key(match.table.name).lower())
        if rule and not rule.options.handwritten:
            node = SettingsTree(Draft(self._project.root).text(ADOPTED_FILE), ADOPTED_FILE).nodes.get(
                ("tables", rule.key)
            )
            message = f"{ADOPTED_FILE} already has a rule for {shown(rule.key)}; delete that first"
            raise CannotAdoptError(message, Culprit(ADOPTED_FILE, node.line if node else None))
        decider = Decider(view, lambda rule: self._rendered(match.table, rule), self._reading.sql)
        may_be_joined = bool(self._config.settings.explores or self._project.explores)
        return decider.decide(add_columns=self._add_columns, may_be_joined=may_be_joined)

    def _as_written(self, view: TableView) -> View:
        """Lays the view over what it extends, without its refinements or any generated view of its name."""
        whole, layers = self._project.resolved.whole, list[Node]()
        refinements = [node for node in whole.statements.get(("view", view.name), ()) if node.is_refinement]
        for parent in parents_in([view.node, *refinements]):
            resolved = whole.view(parent.value)
            if resolved is None or resolved.is_open:
                raise CannotAdoptError("it extends a view that is not here", Culprit.at(parent))
            layers += resolved.block.layers
        return View(view.name, Block(list(dict.fromkeys([view.node, *reversed(layers)]))[::-1]))

    def _rendered(self, table: Table, rule: Rule) -> RenderedView:
        try:
            config = under_rules(self._config, {self._key(table.name): rule})
            rendering = TableRenderer(config, {}, {}, Handwritten()).render([table])
        except SettingsError as error:
            raise CannotAdoptError(one_line(str(error)).rstrip(".")) from None
        for view in rendering.views.values():
            return view
        skipped = (each.message for each in rendering.findings if each.code in ("table-skipped", TABLE_UNREADABLE))
        raise CannotAdoptError(f"of its table, {next(skipped, 'a rule says to exclude it')}")

    def _tried(self, views: Sequence[Adopted]) -> tuple[Handover, list[ViewObjection]]:
        config = under_rules(self._config, self._rules_for(views))
        handover = hand_over(views, self._left_out(views), self._project, self._reading, config)
        written = {file.record.view for file in handover.plan.writes.values()}
        if unwritten := {each.match.view.name for each in views if each.match.way is Way.FIRST} - written:
            return handover, [ViewObjection("its generated file cannot be written under that name", unwritten)]
        matches = [each.match for each in views]
        trial = Trial(self._project, handover.after, matches, self._reading.sql, add_columns=self._add_columns)
        self.overridden = trial.overridden
        return handover, trial.objections

    def _withdraw(self, found: Sequence[ViewObjection]) -> None:
        by_view = {name: each for each in reversed(found) for name in each.views}
        if not by_view:
            first, objection = first_at_fault(self.adopted, found[0], lambda some: self._tried(some)[1])
            by_view = {first.match.view.name: objection}
        for view in (each.match.view for each in self.adopted if each.match.view.name in by_view):
            self.left[view] = by_view[view.name].as_reason(Culprit.at(view.node))
        self.adopted = [each for each in self.adopted if each.match.view.name not in by_view]


def _is_named_otherwise(match: Match) -> bool:
    return match.view.name.lower() != match.table.name.table.lower()


def _table_name(view: Adopted) -> TableName:
    return view.match.table.name
