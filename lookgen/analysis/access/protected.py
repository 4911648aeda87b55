"""Gathers the names of all that is protected, from the ledger and from what people have written."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import filterfalse
from typing import NamedTuple

from lookgen.analysis.access.easier import lacking
from lookgen.analysis.access.guards import may_guard
from lookgen.analysis.access.names import Names, is_common, telling_name, word_digests, words_of
from lookgen.analysis.access.paths import Access, Path, Ways
from lookgen.analysis.access.undisputed import may_override, may_protect
from lookgen.analysis.access.withheld import LedgerIndex, read_by
from lookgen.analysis.lineage.origins import OF_FIELD, ROWS, Origin, Step, StepKind
from lookgen.analysis.lineage.tables import folded, is_pattern, spelled
from lookgen.analysis.lineage.tracing import OF_VIEW
from lookgen.analysis.resolve.project import with_heirs
from lookgen.lookml.language import GRANTS
from lookgen.stored.ledger import Entry, How, Ledger, Withheld, digest
from lookgen.warehouse.trace import Parts


class TableColumn(NamedTuple):
    table: Parts
    path: str

    def __str__(self) -> str:
        return f"{spelled(self.table)}.{self.path}"


class Protection(NamedTuple):
    """What keeps a column from people."""

    guards: tuple[frozenset[Step], ...]  # those of each way to it; none if there is no way
    is_by_explores: bool = False  # and not by anything said of the column itself
    is_by_name: bool = False  # a person has singled it out with an exclusion, a grant or a mask

    def is_kept_by(self, path: Path) -> bool:
        """Whether a way to another column has as many guards as this protection.

        Masks and filters need only be of the same sort.
        """
        own = _loosely(path.guards)
        if not self.guards:
            return any(step.kind in (StepKind.GRANT, StepKind.MASK) for step in own)
        return any(not lacking(_loosely(guards), own) for guards in self.guards)


class Protected:
    """The columns that were protected before a change. Of names in ledgers, only those in `ledgers` count."""

    def __init__(self, access: Access, ledgers: list[Ledger]) -> None:
        self._access, self._project, self._ledgers = access, access.project, ledgers
        self._index = LedgerIndex(access.project.ledger)
        self.of, self._is_open = cache(self._protection_of), cache(self._is_open_somewhere)
        self._is_open_column = cache(self._is_shown_to_all)

    @cached_property
    def has_names(self) -> bool:
        return bool(self._names)

    def namesakes_of(self, path: str) -> Iterator[tuple[TableColumn | None, Protection]]:
        """Yields the protected columns whose words a name contains. One that only the ledger knows is None."""
        for holder in self._names.contained_in(path) if self.has_names else ():
            if isinstance(holder, TableColumn):
                column, protection = holder, self.of(holder)
                words = words_of(path if is_common(holder.path) else holder.path)
                if is_common(holder.path) and not (protection and protection.is_by_name):
                    continue
            elif is_common(path) and not holder.words:  # the first format lists every column of an excluded table
                continue
            else:
                column, protection, words = None, _of_withheld(holder), _words_meant(path, holder)
            names = (words, words_of(path))
            if protection and not any(self._is_open(each, protection.is_by_explores) for each in names):
                yield column, protection

    def is_open(self, path: str) -> bool:
        """Whether some column of that name is already open to all."""
        return self._is_open(words_of(path), False)

    def _protection_of(self, column: TableColumn) -> Protection | None:
        ways = self._access.ways_to(column.table).to(column.path)
        readers, paths = ([each for each in own if each.origin.is_sure] for own in (ways.readers, ways.paths))
        paths = [each for each in paths if each.place and (each.place.model_name or not self._project.models)]
        if protecting := [each.guards for each in readers if each.is_protecting]:
            return Protection(tuple(protecting), is_by_name=True)
        if ways.left_out and not any(each.is_whole for each in paths):
            return Protection(())
        for own, is_by_explores in ((readers, False), (paths, True)):
            showing = [each for each in own if each.is_whole] or own
            if showing and all(each.guards for each in showing):
                is_masked = all(step.kind is StepKind.MASK for each in showing for step in each.guards)
                is_by_name = is_masked and not is_by_explores
                return Protection(tuple({each.guards for each in showing}), not is_by_name, is_by_name)
        return None

    def _is_open_somewhere(self, words: tuple[str, ...], needs_a_path: bool) -> bool:
        return any(self._is_open_column(column, needs_a_path) for column in self._called(words))

    def _is_shown_to_all(self, column: TableColumn, needs_a_path: bool) -> bool:
        ways = self._access.ways_to(column.table).to(column.path)
        return _shows_it(ways, needs_a_path) and not (self._is_withheld(column) or self.of(column))

    def _is_withheld(self, column: TableColumn) -> bool:
        entries = (entry for entry in self._index.entries_for(column.table) if not entry.whole)
        return any(each.how is not How.OMITTED for entry in entries for each in read_by(Origin(*column), entry))

    def _called(self, words: tuple[str, ...]) -> Iterator[TableColumn]:
        """Yields the columns of that name which have a field."""
        yield from self._generated_by_words.get(words, ())
        stems = [word.removesuffix("y") for word in words]  # "cities" has no "city" in it
        paths = self._access.state.near.containing(stems) if words else ()
        outlooks = set()
        for model, (key, name) in self._project.declared_in(paths):
            view = model.view(name) if key == "view" else None
            if view and (outlook := self._access.state.outlooks.of(view, model)) not in outlooks:
                outlooks.add(outlook)
                columns = _columns(self._access.readers(view, model))
                yield from (each for each in columns if words_of(each.path) == words)

    @cached_property
    def _generated_by_words(self) -> dict[tuple[str, ...], list[TableColumn]]:
        found = defaultdict(list)
        for record in self._project.sources.generated_views.values():
            for each in record.columns:
                found[words_of(each.column)].append(TableColumn(folded(record.table), each.column.lower()))
        return found

    @cached_property
    def _names(self) -> Names[TableColumn | Withheld]:
        names = Names[TableColumn | Withheld]()
        for ledger in self._ledgers:
            for entry in ledger.entries.values():
                _add_names(entry, names)
        for column in dict.fromkeys(self._perhaps_protected()):
            names.add(word_digests(telling_name(column.table[-1], column.path)), column)
            names.add_exactly(digest(column.path), column)
        return names

    def _perhaps_protected(self) -> Iterator[TableColumn]:
        """Yields the columns of each view that has a sign of a guard, or is in an explore that has one."""
        project, sources = self._project, self._project.sources
        nodes = (node for (key, _), own in project.whole.statements.items() if key == "explore" for node in own)
        guarding = with_heirs({("explore", node.name) for node in nodes if may_guard(node)}, project)
        names = {each.explore.view_names[each.alias] for _, name in guarding for each in self._access.places_in(name)}
        peoples = [path for path in project.paths if path not in sources.records]
        marked = [path for path in peoples if may_protect(sources.filled(path)) or self._overrides(path)]
        marked += sources.mentioning([GRANTS], filterfalse(sources.is_stock, sources.records))
        names.update(
            name for _, name in with_heirs({each for path in marked for each in sources.declares(path)}, project)
        )
        for name in sorted(names):
            paths = sources.plain_paths.get(name, [])
            if len(paths) == 1 and project.is_left_alone(paths[0]) and (record := sources.generated_views.get(name)):
                yield from (TableColumn(folded(record.table), each.column.lower()) for each in record.columns)
                continue
            views = ((model.view(name), model) for model in (project.whole, *project.models.values()))
            # Models that see the same layers of a view have its columns alike.
            for view, model in {view.block: (view, model) for view, model in views if view}.values():
                yield from _columns(self._access.readers(view, model))

    def _overrides(self, path: str) -> bool:
        """Whether a file gives SQL to a dimension that may be one of lookgen's."""
        sources = self._project.sources
        nodes = sources.nodes(path) if may_override(sources.filled(path)) else ()
        for view in (each for each in nodes if each.key == "view"):
            record = sources.generated_views.get(view.name)
            groups = (each for each in view.each("dimension_group") if any(each.each("sql")))
            names = {each.name for each in view.each("dimension") if any(each.each("sql"))}
            is_its_own = record and not any(view.each("extends")) and names.isdisjoint(record.fields)
            if any(groups) or (names and not is_its_own):
                return True
        return False


def column_of(path: Path) -> TableColumn | None:
    """Gives the warehouse's column that a field reads, if it is known to read just that one."""
    origin = path.origin
    is_a_column = origin.path != ROWS and not is_pattern(origin.path) and origin.table[0] not in (OF_FIELD, OF_VIEW)
    return TableColumn(origin.table, origin.path) if path.name and origin.is_sure and is_a_column else None


def _columns(readers: list[Path]) -> Iterator[TableColumn]:
    return filter(None, map(column_of, readers))


def _add_names(entry: Entry, names: Names[TableColumn | Withheld]) -> None:
    """Adds the names of the columns that a ledger's entry withholds to an index.

    A column that holds a withheld path gives that away too. The first format has no words, only whole names.
    """
    for each in entry.columns:
        if each.how is not How.OMITTED:
            names.add(each.words, each)
            if not (entry.whole and entry.words):  # a whole table's columns are known by their words alone
                names.add_exactly(each.column, each)
                for outer in each.within:
                    names.add_whole(outer, each)


def _shows_it(ways: Ways, needs_a_path: bool) -> bool:
    own = ways.paths if needs_a_path else ways.readers
    return any(each.origin.is_sure and each.is_whole and not each.guards for each in own)


def _of_withheld(column: Withheld) -> Protection:
    ways = [frozenset([Step(StepKind.MASK, "")])] if column.how is How.MASKED else []
    if column.grants:
        ways.append(frozenset(Step(StepKind.GRANT, (name, None), name) for name in column.grants))
    return Protection(tuple(ways), is_by_name=True)


def _words_meant(path: str, column: Withheld) -> tuple[str, ...]:
    """Picks the words of a newcomer's name that are the withheld column's."""
    words = [word for part in path.split(".") for word in words_of(part)]
    return tuple(word for word in words if digest(word) in column.words) or tuple(words)


def _loosely(guards: frozenset[Step]) -> frozenset[Step]:
    return frozenset(step if step.kind is StepKind.GRANT else Step(step.kind, "") for step in guards)
