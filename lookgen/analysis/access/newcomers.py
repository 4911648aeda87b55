"""Holds a new column or table that is named like a protected one, takes one's place, or looks secret."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from lookgen.analysis.access.names import Names, word_digests
from lookgen.analysis.access.new_paths import NewPaths
from lookgen.analysis.access.paths import Access, Path
from lookgen.analysis.access.protected import Column, Protected, Protection
from lookgen.analysis.access.wording import keep_it_out
from lookgen.analysis.lineage.origins import GRANTS, OF_FIELD, ROWS, StepKind
from lookgen.analysis.lineage.snippets import OF_VIEW
from lookgen.analysis.lineage.tables import folded, is_pattern
from lookgen.catalog import NO_TAGS
from lookgen.changes import REFUSALS, Change, ChangeKind
from lookgen.delta import ColumnDelta, table_delta
from lookgen.ledger import Doubt, Entry, How, Ledger, digest, digests, key_of
from lookgen.lookml.spelling import lookml_name
from lookgen.record import ColumnRecord, ViewRecord
from lookgen.secret_names import why_secret
from lookgen.text import listed, shown

_NO_ENTRY = Entry(("", ""), "")


@dataclass
class Arrival:
    """A generated view that is new, or whose table's columns differ."""

    path: str
    record: ViewRecord
    previous: ViewRecord | None

    @cached_property
    def delta(self) -> ColumnDelta:
        return table_delta(self.previous, self.record)


class Newcomers:
    def __init__(self, before: Access, after: Access, paths: Collection[str]) -> None:
        """`paths` are those of the files that differ."""
        self._before, self._after = before, after
        self._old, self._new = before.project.ledger, after.project.ledger
        had = {key_of(each.table): each for each in before.project.sources.generated_views.values() if not each.array}
        records = ((path, after.project.sources.records.get(path)) for path in paths)
        self.arrivals = [
            Arrival(path, record, had.get(key_of(record.table)) if had else None)
            for path, record in records
            if isinstance(record, ViewRecord)
        ]
        # At first, whoever wrote the rules has just seen the tables that they leave open.
        self._protected = Protected(before, [self._old, _only_of_columns(self._new)] if had else [self._old])

    def holds(self, new_paths: NewPaths, already_held: Sequence[Change]) -> list[Change]:
        told = {(each.view, each.column) for each in already_held if not each.explore}
        found = [each for each in (*self._of_tables(), *self._of_doubts()) if (each.view, "") not in told]
        told |= {(each.view, each.column) for each in found}
        for arrival in self.arrivals:
            found += self._of_columns(arrival, told)
        found += self.like([*already_held, *found])
        return found + list(self._of_peoples_columns(new_paths, {each.view for each in (*already_held, *found)}))

    def like(self, held: Sequence[Change]) -> list[Change]:
        """Holds the newcomers that are named like those which are held, or were refused."""
        names, told = Names[str](), {(each.view, name) for each in held for name in each.fields}
        refused = {each.view for each in held if each.kind in REFUSALS and not each.fields}
        for record, column in ((each.record, column) for each in self.arrivals if held for column in each.delta.came):
            if record.view in refused or _is_among(told, record, column):
                names.add(word_digests(column.column), column.column)
        whole, found = {each.view for each in held if not (each.fields or each.explore)}, []
        for arrival in (each for each in self.arrivals if names and each.record.view not in whole):
            for column in arrival.delta.came:
                like = (
                    None if _is_among(told, arrival.record, column) else next(names.contained_in(column.column), None)
                )
                if like and self._is_open(arrival, column) and not self._protected.is_open(like):
                    why = f"it is named like {shown(like)}, which waits for a person"
                    found.append(_change(ChangeKind.WAS_WITHHELD, arrival, [column], why))
        return found

    def _of_columns(self, arrival: Arrival, told: Collection[tuple[str, str]]) -> Iterator[Change]:
        record, entry = arrival.record, self._new.entries.get(key_of(arrival.record.table), _NO_ENTRY)
        if (record.view, "") in told:
            return
        doubts = {each.column: each for each in entry.doubts}
        is_replacing = arrival.previous and arrival.delta.came and self._has_lost_a_protected_column(arrival, entry)
        by_reason: defaultdict[tuple[ChangeKind, str], list[ColumnRecord]] = defaultdict(list)
        copied = []
        for column in arrival.delta.came:
            if told and any((view.view, column.column) in told for view in record.all_views):
                continue
            doubt = doubts.get(digest(column.column)) if doubts else None
            namesake = self._namesake(arrival, column)
            if namesake and namesake.is_latent:
                copied.append(column)
            if namesake and not namesake.is_latent:
                by_reason[ChangeKind.WAS_WITHHELD, namesake.why].append(column)
            elif is_replacing and self._is_open(arrival, column):
                why = "a column that was withheld is gone, and may have been renamed"
                by_reason[ChangeKind.WAS_WITHHELD, why].append(column)
            elif (why := doubt.why if doubt else _why_secret(column, record, entry)) and self._is_open(arrival, column):
                yield _change(_kind_of(doubt), arrival, [column], why)
        telling = [column for column in arrival.delta.came if word_digests(column.column)] if copied else []
        if arrival.previous is None and 2 * len(copied) > len(telling):
            by_reason[ChangeKind.WAS_WITHHELD, "every way to columns of those names has a guard"] = copied
        yield from (_change(kind, arrival, columns, why) for (kind, why), columns in by_reason.items())

    def _namesake(self, arrival: Arrival, column: ColumnRecord) -> "_Namesake | None":
        own, found = Column(folded(arrival.record.table), column.column.lower()), None
        for other, protection in self._protected.namesakes_of(own.path):
            found = _Namesake.of(own, other, protection, self._before, self._after) or found
            if found and not found.is_latent:
                break
        return found

    def _is_open(self, arrival: Arrival, column: ColumnRecord) -> bool:
        """Whether it has a field with no grant, and no view had one before."""
        table, path = folded(arrival.record.table), column.column.lower()
        others = [each for each in self._before.state.near.files(table) if each != arrival.path]
        old = self._before.ways_to(table).to(path).readers if others else ()
        if any(each.origin.is_sure and each.is_whole and each.origin.path == path for each in old):
            return False
        project = self._after.project
        files = {each for view in arrival.record.all_views for each in project.files_declaring(view.view)}
        if not any(GRANTS in project.sources.files[each] for each in files):
            return True
        own = (each for each in self._after.ways_to(table).to(path).readers if each.name in column.fields)
        return any(each.view.record and all(step.kind is not StepKind.GRANT for step in each.guards) for each in own)

    def _has_lost_a_protected_column(self, arrival: Arrival, entry: Entry) -> bool:
        """A rule that has followed a column to its new name accounts for one."""
        record, was = arrival.record, self._old.entries.get(key_of(arrival.record.table), _NO_ENTRY)
        had = {each.column for each in was.columns if each.how is not How.OMITTED and not was.whole}
        went = (each.column for each in arrival.delta.went)
        gone = {
            digest(each) for each in went if _is_its_own(self._protected.of(Column(folded(record.table), each.lower())))
        }
        if not (gone := gone | had):
            return False
        live = {each.column for each in entry.columns if not each.is_gone}
        gone -= live.union(digests(each.column for view in record.all_views for each in view.columns))
        return len(gone) > sum(each.by_name and each.column not in had for each in entry.columns if not each.is_gone)

    def _of_tables(self) -> Iterator[Change]:
        new = (
            [each for each in self.arrivals if each.previous is None] if self._old.entries or self._new.entries else []
        )
        published = {key_of(each.table) for each in self._after.project.sources.generated_views.values()} if new else ()
        names, gone = Names[str](), False
        for key, entry in self._old.entries.items() if new else ():
            now = self._new.entries.get(key)
            gone |= (
                entry.protects
                and not entry.is_replaced
                and key not in published
                and (now is None or now.is_gone)
                and not self._is_followed
            )
            if entry.whole and entry.protects:
                names.add(entry.words, key)
        for arrival in new:
            key = key_of(arrival.record.table)
            entry = self._new.entries.get(key, _NO_ENTRY)
            if entry.whole or key in self._old.entries or self._before.ways_to(folded(arrival.record.table)).readers:
                continue
            if any(each != key for each in names.contained_in(arrival.record.table.table)):
                yield _change(ChangeKind.WAS_WITHHELD, arrival, [], "it is named like a table that is withheld")
            elif gone and not entry.columns:
                why = "a table that was withheld, whole or in part, is gone, and may have been renamed"
                yield _change(ChangeKind.WAS_WITHHELD, arrival, [], why)

    @cached_property
    def _is_followed(self) -> bool:
        """Whether the rules have gone after each protected table that is gone, to as many new ones."""
        old, new = (
            {key for key, each in side.entries.items() if each.protects and not each.is_gone}
            for side in (self._old, self._new)
        )
        return 0 < len(old - new) <= len(new - old)

    def _of_doubts(self) -> Iterator[Change]:
        """Of a table, and of a column that was published before anything marked it."""
        marked = [(key, each) for key, entry in self._new.entries.items() for each in entry.doubts]
        arrivals = {key_of(each.record.table): each for each in self.arrivals} if marked else {}
        records = self._after.project.sources.records.items() if marked else ()
        published = {
            key_of(each.table): Arrival(path, each, each) for path, each in records if isinstance(each, ViewRecord)
        }
        for key, doubt in marked:
            arrival = arrivals.get(key) or published.get(key)
            is_known = any(each.column == doubt.column for each in self._old.entries.get(key, _NO_ENTRY).doubts)
            if arrival and not doubt.column and arrival.previous is None:
                yield _change(_kind_of(doubt), arrival, [], doubt.why)
            elif arrival and not is_known:
                columns = [now for _, now in arrival.delta.stayed if digest(now.column) == doubt.column]
                if columns or not doubt.column:
                    change = _change(ChangeKind.WAS_WITHHELD, arrival, columns, f"now {doubt.why}")
                    yield replace(change, message=change.message.replace("would publish", "publishes", 1))

    def _of_peoples_columns(self, new_paths: NewPaths, held: Collection[str]) -> Iterator[Change]:
        """Of a column that gets its first field from a person, or its first place in an explore."""
        firsts: dict[Column, Path] = {}
        for path in (*(each for each, _ in new_paths.readers), *new_paths.paths):
            origin = path.origin
            is_a_column = (
                origin.path != ROWS and not is_pattern(origin.path) and origin.table[0] not in (OF_FIELD, OF_VIEW)
            )
            if path.name and is_a_column and origin.is_sure and path.view.name not in held:
                firsts.setdefault(Column(origin.table, origin.path), path)
        arrived = {
            Column(folded(each.record.table), came.column.lower()) for each in self.arrivals for came in each.delta.came
        }
        told: set[tuple[str, str]] = set()
        for own, path in firsts.items():
            for other, protection in self._protected.namesakes_of(own.path) if own not in arrived else ():
                namesake = _Namesake.of(own, other, protection, self._before, self._after)
                if namesake and not namesake.is_latent and (path.view.name, path.block.name) not in told:
                    told.add((path.view.name, path.block.name))
                    message = f"{path} would show column {shown(own)} for the first time, but {namesake.why}"
                    explore = path.place.explore.name if path.place else ""
                    change = Change(
                        ChangeKind.WAS_WITHHELD, message, (), explore, view=path.view.name, fields=(path.name,)
                    )
                    yield change.at(path.block.node)


@dataclass
class _Namesake:
    why: str
    is_latent: bool  # only explores guard the other column, and none has this one yet

    @staticmethod
    def of(
        own: Column, other: Column | None, protection: Protection, before: Access, after: Access
    ) -> "_Namesake | None":
        """None if the column would have no fewer guards than its namesake, or than it had."""
        old, new = (side.ways_to(own.table).to(own.path) for side in (before, after))
        had, has = (
            [each for each in (ways.paths if protection.is_by_explores else ways.readers) if each.origin.is_sure]
            for ways in (old, new)
        )
        if other == own or any(each.origin.path == own.path and each.is_whole for each in had):
            return None
        why = f"it is named like {f'{shown(other)}, which is protected' if other else 'a column that is withheld'}"
        if not has and protection.is_by_explores:
            is_open = any(not protection.is_kept_by(each) for each in new.readers if each.origin.is_sure)
            return _Namesake(why, is_latent=True) if is_open else None
        return None if all(map(protection.is_kept_by, has)) else _Namesake(why, is_latent=False)


def _is_among(fields: Collection[tuple[str, str]], record: ViewRecord, column: ColumnRecord) -> bool:
    return any((view.view, name) in fields for view in record.all_views for name in column.fields)


def _is_its_own(protection: Protection | None) -> bool:
    return protection is not None and not protection.is_by_explores


def _only_of_columns(ledger: Ledger) -> Ledger:
    """A table that is withheld whole has many ordinary names, so those count only from the next run."""
    return Ledger({key: entry for key, entry in ledger.entries.items() if not entry.whole})


def _kind_of(doubt: Doubt | None) -> ChangeKind:
    return ChangeKind.LOOKS_SECRET if doubt is None or doubt.looks_secret else ChangeKind.WAS_WITHHELD


def _why_secret(column: ColumnRecord, record: ViewRecord, entry: Entry) -> str:
    why = why_secret(_spelled(column.column), column.kind, NO_TAGS, (), record.table.table)
    return "" if why and not {"", digest(column.column)}.isdisjoint(entry.cleared) else why


@lru_cache(maxsize=1 << 16)
def _spelled(path: str) -> str:
    return "__".join(lookml_name(part, "column") for part in path.split(".") if part)


def _change(kind: ChangeKind, arrival: Arrival, columns: Iterable[ColumnRecord], why: str) -> Change:
    record, columns = arrival.record, list(columns)
    names = [each.column for each in columns]
    what = f"{'columns' if names[1:] else 'column'} {listed(names)}" if names else f"table {shown(record.table)}"
    return Change(
        kind,
        f"view {record.view} would publish {what}, but {why}",
        view=record.view,
        fields=tuple(name for each in columns for name in each.fields),
        column=names[0] if names else "",
        place=arrival.path,
        fix=keep_it_out(kind, record.table, names[:3]),
    )
