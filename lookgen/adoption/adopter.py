"""Adopts as many of some views as it can prove that nobody would notice."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing

from lookgen.adoption.decisions import Decider, Decisions, Rule
from lookgen.adoption.files import Adopted, Handover, hand_over, under_rules
from lookgen.adoption.matching import CannotAdoptError, Match, TableFinder
from lookgen.adoption.proof import Disproof, objections
from lookgen.analysis.resolve.objects import View
from lookgen.catalog import Table, TableName
from lookgen.errors import SettingsError
from lookgen.findings import TABLE_UNREADABLE
from lookgen.forking import ahead_of_time
from lookgen.generation.config import RunConfig
from lookgen.generation.tables import Handwritten, TableRenderer
from lookgen.generation.views.file import RenderedView
from lookgen.lookml.blocks import Block
from lookgen.project.files import Project
from lookgen.project.handwritten import TableView, views_over
from lookgen.project.shards import settle_shards
from lookgen.settings.model import ADOPTED_FILE
from lookgen.text import one_line, shown
from lookgen.warehouse.reading import Reading

log = logging.getLogger(__name__)


class Adopter:
    def __init__(self, project: Project, reading: Reading, config: RunConfig, *, add_columns: bool) -> None:
        self._project, self._reading, self._config, self._add_columns = project, reading, config, add_columns
        self._tables = settle_shards(reading, project, config.settings)[0].tables
        self.finder = TableFinder(project, self._tables, reading.unselected)
        self.left: dict[TableView, str] = {}  # with the reason
        self.adopted: list[Adopted] = []
        self.viewless: list[TableName] = []  # tables that are to stay without a view
        self._ruled = {rule.key.lower() for rule in config.settings.tables if rule.is_bound}
        self._in_catalogs = Counter(table.name[1:] for table in (*reading.tables, *reading.unselected))

    def leave_out_viewless_tables(self) -> None:
        """Those that the next run would give their first view."""
        project = self._project
        with_views = {*views_over(self._tables, project.resolved), *(each.table for each in project.generated.values())}
        others = [table for table in self._tables if table.name not in with_views]
        rendering = TableRenderer(self._config, {}, {}, Handwritten()).render(others)
        ids = {each.id for each in project.generated.values() if each.id}
        self.viewless = [view.record.table for view in rendering.views.values() if view.record.id not in ids]

    def adopt(self, views: Sequence[TableView]) -> Handover:
        taken: dict[TableName, str] = {}
        matches = [match for view in views if (match := self._matched(view))]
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
                except CannotAdoptError as reason:
                    self.left[match.view] = str(reason)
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
        own = {self._key(each.match.table.name): each.decisions.rule for each in sorted(views, key=_table_name)}
        return own | {self._key(name): {"exclude": True} for name in self._left_out(views)}

    def _left_out(self, views: Sequence[Adopted]) -> list[TableName]:
        names = {*self.viewless, *(table.name for each in views for table in each.match.copies)}
        return sorted(name for name in names if self._key(name).lower() not in self._ruled)

    def _key(self, table: TableName) -> str:
        """With no catalog, where that tells it from the others, since a catalog's name varies with the environment."""
        return str(table) if self._in_catalogs[table[1:]] > 1 else ".".join(table[1:])

    def _matched(self, view: TableView) -> Match | None:
        try:
            return self.finder.match(view)
        except CannotAdoptError as reason:
            self.left[view] = str(reason)
            return None

    def _decided(self, match: Match) -> Decisions:
        name, key = match.view.name, self._key(match.table.name)
        if key.lower() in self._ruled:
            raise CannotAdoptError(f"{ADOPTED_FILE} already has a rule for {shown(key)}; delete that first")
        resolved = self._project.resolved.whole.view(name)
        if resolved is None or resolved.is_open:
            raise CannotAdoptError("it extends a view that is not here")
        layers = resolved.block.layers
        view = View(name, Block(layers[: layers.index(match.view.node) + 1]))
        decider = Decider(view, lambda rule: self._rendered(match.table, rule), self._reading.sql)
        may_be_joined = bool(self._config.settings.explores or self._project.explores)
        return decider.decide(add_columns=self._add_columns, may_be_joined=may_be_joined)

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

    def _tried(self, views: Sequence[Adopted]) -> tuple[Handover, list[Disproof]]:
        config, names = under_rules(self._config, self._rules_for(views)), {each.match.view.name for each in views}
        handover = hand_over(views, self._left_out(views), self._project, self._reading, config)
        written = {file.record.view for file in handover.plan.writes.values()}
        if unwritten := names - written:
            return handover, [Disproof("its generated file cannot be written under that name", unwritten)]
        old, syntax = self._project.resolved, self._reading.sql
        return handover, list(objections(old, handover.after, names, syntax, add_columns=self._add_columns))

    def _withdraw(self, found: Sequence[Disproof]) -> None:
        reasons = {name: each.reason for each in reversed(found) for name in each.views}
        reasons = reasons or dict(self._by_halving(found[0].reason))
        self.left |= {
            each.match.view: reasons[each.match.view.name] for each in self.adopted if each.match.view.name in reasons
        }
        self.adopted = [each for each in self.adopted if each.match.view.name not in reasons]

    def _by_halving(self, reason: str) -> Iterator[tuple[str, str]]:
        """The first view with which there is an objection."""
        sound, unsound = 0, len(self.adopted)
        while unsound - sound > 1:
            middle = (sound + unsound) // 2
            if found := self._tried(self.adopted[:middle])[1]:
                unsound, reason = middle, found[0].reason
            else:
                sound = middle
        yield self.adopted[unsound - 1].match.view.name, reason


def _is_named_otherwise(match: Match) -> bool:
    return match.view.name.lower() != match.table.name.table.lower()


def _table_name(view: Adopted) -> TableName:
    return view.match.table.name
