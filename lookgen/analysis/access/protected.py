"""Gathers the names of all that is protected, from the ledger and from what people have written."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from lookgen.analysis.access.easier import lacking
from lookgen.analysis.access.guards import may_guard
from lookgen.analysis.access.names import Names, word_digests, words_of
from lookgen.analysis.access.paths import Access, Path, Ways
from lookgen.analysis.access.undisputed import may_override, may_protect
from lookgen.analysis.access.withheld import LedgerIndex, read_by
from lookgen.analysis.lineage.origins import GRANTS, OF_FIELD, ROWS, Origin, Step, StepKind
from lookgen.analysis.lineage.snippets import OF_VIEW
from lookgen.analysis.lineage.tables import folded, is_pattern, spelled, word_of
from lookgen.analysis.resolve.project import with_heirs
from lookgen.ledger import How, Ledger, Withheld, digest
from lookgen.warehouse.trace import Parts


class Column(NamedTuple):
    table: Parts
    path: str

    def __str__(self) -> str:
        return f"{spelled(self.table)}.{self.path}"


class Protection(NamedTuple):
    """What keeps a column from people."""

    guards: tuple[frozenset[Step], ...]  # those of each way to it; none if there is no way
    is_by_explores: bool = False  # and not by anything said of the column itself

    def is_kept_by(self, path: Path) -> bool:
        """Whether a way to another column has as many guards. Masks and filters need only be of the same sort."""
        own = _loosely(path.guards)
        if not self.guards:
            return any(step.kind in (StepKind.GRANT, StepKind.MASK) for step in own)
        return any(not lacking(_loosely(guards), own) for guards in self.guards)


class Protected:
    """Of the state before a change. `ledgers` are those whose names count."""

    def __init__(self, access: Access, ledgers: list[Ledger]) -> None:
        self._access, self._project, self._ledgers = access, access.project, ledgers
        self._index = LedgerIndex(access.project.ledger)
        self.of, self._is_open = cache(self._protection_of), cache(self._is_open_somewhere)

    def namesakes_of(self, path: str) -> Iterator[tuple[Column | None, Protection]]:
        """The protected columns whose words a name contains. One that only the ledger knows is None."""
        for holder in self._names.contained_in(path) if self._names else ():
            if isinstance(holder, Column):
                name, protection = words_of(holder.path), self.of(holder)
            else:
                name, protection = _words_meant(path, holder), _of_withheld(holder)
            if protection and not any(
                self._is_open(each, protection.is_by_explores) for each in (name, words_of(path))
            ):
                yield holder if isinstance(holder, Column) else None, protection

    def is_open(self, path: str) -> bool:
        """Whether some column of that name is already open to all."""
        return self._is_open(words_of(path), False)

    def _protection_of(self, column: Column) -> Protection | None:
        ways = self._access.ways_to(column.table).to(column.path)
        readers, paths = ([each for each in own if each.origin.is_sure] for own in (ways.readers, ways.paths))
        paths = [each for each in paths if each.place and (each.place.model_name or not self._project.models)]
        if protecting := [each.guards for each in readers if each.is_protecting]:
            return Protection(tuple(protecting))
        if ways.left_out and not any(each.is_whole for each in paths):
            return Protection(())
        for own, is_by_explores in ((readers, False), (paths, True)):
            showing = [each for each in own if each.is_whole] or own
            if showing and all(each.guards for each in showing):
                is_masked = all(step.kind is StepKind.MASK for each in showing for step in each.guards)
                return Protection(tuple({each.guards for each in showing}), is_by_explores or not is_masked)
        return None

    def _is_open_somewhere(self, words: tuple[str, ...], needs_a_path: bool) -> bool:
        for column in self._called(words):
            ways = self._access.ways_to(column.table).to(column.path)
            entries = self._index.entries_for(column.table)
            is_withheld = any(
                each.how is not How.OMITTED and not entry.whole
                for entry in entries
                for each in read_by(Origin(*column), entry)
            )
            if not (is_withheld or self.of(column)) and _shows_it(ways, needs_a_path):
                return True
        return False

    def _called(self, words: tuple[str, ...]) -> Iterator[Column]:
        """The columns of that name which have a field."""
        yield from self._generated_by_words.get(words, ())
        paths = self._access.state.near.having(word_of(max(words, key=len)[:-1] or words[0])) if words else ()
        for model, (key, name) in self._project.declared_in(paths):
            if key == "view" and (view := model.view(name)):
                yield from (
                    each for each in _columns(self._access.readers(view, model)) if words_of(each.path) == words
                )

    @cached_property
    def _generated_by_words(self) -> dict[tuple[str, ...], list[Column]]:
        found = defaultdict(list)
        for record in self._project.sources.generated_views.values():
            for each in record.columns:
                found[words_of(each.column)].append(Column(folded(record.table), each.column.lower()))
        return found

    @cached_property
    def _names(self) -> Names[Column | Withheld]:
        names = Names[Column | Withheld]()
        for each in (each for ledger in self._ledgers for entry in ledger.entries.values() for each in entry.columns):
            if each.how is not How.OMITTED:
                names.add(each.words, each)
        for column in dict.fromkeys(self._perhaps_protected()):
            names.add(word_digests(column.path), column)
        return names

    def _perhaps_protected(self) -> Iterator[Column]:
        """The columns of each view that has a sign of a guard, or is in an explore that has."""
        project, sources = self._project, self._project.sources
        nodes = (node for (key, _), own in project.whole.statements.items() if key == "explore" for node in own)
        guarding = with_heirs({("explore", node.name) for node in nodes if may_guard(node)}, project)
        names = {each.explore.view_names[each.alias] for _, name in guarding for each in self._access.places_in(name)}
        peoples = [path for path in project.paths if path not in sources.records]
        marked = [path for path in peoples if may_protect(text := sources.filled(path)) or may_override(text)]
        marked += sources.mentioning([GRANTS], sources.records)
        names.update(
            name for _, name in with_heirs({each for path in marked for each in sources.declares(path)}, project)
        )
        for name in sorted(names):
            paths = sources.plain_paths.get(name, [])
            if len(paths) == 1 and project.is_left_alone(paths[0]) and (record := sources.generated_views.get(name)):
                yield from (Column(folded(record.table), each.column.lower()) for each in record.columns)
                continue
            for view, model in {each.view(name): each for each in (project.whole, *project.models.values())}.items():
                yield from _columns(self._access.readers(view, model)) if view else ()


def _columns(readers: list[Path]) -> Iterator[Column]:
    for origin in (each.origin for each in readers if each.name and each.origin.is_sure):
        if origin.path != ROWS and not is_pattern(origin.path) and origin.table[0] not in (OF_FIELD, OF_VIEW):
            yield Column(origin.table, origin.path)


def _shows_it(ways: Ways, needs_a_path: bool) -> bool:
    own = ways.paths if needs_a_path else ways.readers
    return any(each.origin.is_sure and each.is_whole and not each.guards for each in own)


def _of_withheld(column: Withheld) -> Protection:
    if column.how is How.MASKED:
        return Protection((frozenset([Step(StepKind.MASK, "")]), *_grants_of(column)))
    return Protection(_grants_of(column))


def _grants_of(column: Withheld) -> tuple[frozenset[Step], ...]:
    steps = frozenset(Step(StepKind.GRANT, (name, None), name) for name in column.grants)
    return (steps,) if steps else ()


def _words_meant(path: str, column: Withheld) -> tuple[str, ...]:
    """The words of a newcomer's name that are the withheld column's."""
    words = [word for part in path.split(".") for word in words_of(part)]
    return tuple(word for word in words if digest(word) in column.words) or tuple(words)


def _loosely(guards: frozenset[Step]) -> frozenset[Step]:
    return frozenset(step if step.kind is StepKind.GRANT else Step(step.kind, "") for step in guards)
