"""Works out what the ledger is to say of the tables and columns that rules keep from people."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property, lru_cache

from msgspec.structs import replace

from lookgen.analysis.access.names import telling_name, word_digests
from lookgen.analysis.lineage.known import outer_paths
from lookgen.analysis.lineage.snippets import Snippets
from lookgen.catalog import Table, TableName
from lookgen.catalog.selection import is_glob, path_matches
from lookgen.generation.tables import Rendering
from lookgen.generation.views.file import RenderedView
from lookgen.generation.views.job import UNREFINED, Refinements
from lookgen.generation.views.protection import ProtectedColumn
from lookgen.plumbing.text import shown
from lookgen.project.files import Project
from lookgen.project.refinements import refinements_in
from lookgen.secrecy.secret_names import why_marked
from lookgen.stored.delta import table_delta
from lookgen.stored.ledger import Doubt, Entry, How, Withheld, digest, digests, key_of
from lookgen.stored.record import ViewRecord
from lookgen.warehouse.reading import Reading

_LIKENESS = 0.85


class Withholding:
    def __init__(
        self, project: Project, reading: Reading, rendering: Rendering, before: Mapping[TableName, ViewRecord]
    ) -> None:
        self._reading, self._rendering, self._before = reading, rendering, before
        self._project = project
        self._old, self._snippets = project.ledger.entries, Snippets(reading.sql)
        # With no ledger to go by, a rule that finds nothing is the only sign that something has been renamed.
        self._lacks_ledger = not project.ledger.format and bool(project.generated)
        self._seen = [table.name for table in (*reading.tables, *reading.unselected)]
        self._names = [pattern for pattern in reading.selection.exclusions if not is_glob(pattern)]
        self._unmatched = rendering.unmatched + [
            name
            for name in reading.selection.withheld
            if name in self._names and not any(path_matches(name, each) for each in self._seen)
        ]

    @property
    def has_idle_rules(self) -> bool:
        """Whether a rule that would protect something finds nothing."""
        return bool(self._unmatched) or any(view.protection.unmatched for view in self._rendering.views.values())

    def entries(self) -> dict[str, Entry]:
        """Gives the ledger's new entries. Those of tables that this run does not speak for stay as they are."""
        found = dict(self._old)
        for table, entry in self._of_tables_seen():
            if entry:
                found[entry.table] = entry
            elif self._old:
                found.pop(key_of(table.name), None)
        present = set(map(key_of, self._seen)) if self._old else set()
        has_new_views = not self._rendering.views.keys() <= self._before.keys()
        for key, entry in self._old.items():
            if key not in present and self._reading.has_read(*entry.schema):
                found[key] = replace(entry, is_gone=True, is_replaced=entry.is_replaced or has_new_views, doubts=())
                if not (self._unmatched and entry.protects):
                    del found[key]
        return found

    def _of_tables_seen(self) -> Iterator[tuple[Table, Entry | None]]:
        """Yields the tables that this run speaks for, each with its entry, or None if it needs none.

        A glob such as `stg_*` only scopes a run, and protects nothing.
        """
        reading, rendering, selection = self._reading, self._rendering, self._reading.selection
        for table in reading.unselected:
            has_view = reading.sql.identity(table.name) in self._before
            if selection.withholds(table.name) or (selection.excludes(table.name) and not has_view):
                if any(path_matches(name, table.name) for name in self._names):
                    yield table, self._of_excluded(table)
                elif not (was := self._old.get(key_of(table.name))) or was.whole is How.OMITTED:
                    yield table, None
        for table in reading.tables:
            identity = reading.sql.identity(table.name)
            if identity in rendering.excluded:
                yield table, None if identity in rendering.excluded_by_glob else self._of_excluded(table)
            elif view := rendering.views.get(identity):
                yield table, self._of_view(table, view, self._before.get(identity))

    def _of_excluded(self, table: Table) -> Entry:
        was = self._old.get(key_of(table.name))
        if was and was.whole is How.EXCLUDED and not table.columns:  # a model that is not built just now
            return was
        columns = _in_order(
            [Withheld(digest(each.name), How.EXCLUDED, word_digests(each.name)) for each in table.columns]
        )
        return Entry(table.name[:2], key_of(table.name), How.EXCLUDED, word_digests(table.name.table), columns=columns)

    def _of_view(self, table: Table, view: RenderedView, previous: ViewRecord | None) -> Entry | None:
        found, whole = view.protection, How.GUARDED if view.options.grants else None
        was = self._old.get(key_of(previous.table if previous else table.name)) if self._old else None
        columns = list(filter(None, (self._withheld(each, table) for each in found.columns)))
        remembered = [*(was.columns if was else ()), *self._masked_and_dropped(view, previous)]
        awaited = self._gone_but_still_named(remembered, columns, table, view) if remembered else []
        is_watched = (found.unmatched or awaited) and view.record is not previous
        came = [each.column for each in table_delta(previous, view.record).came] if is_watched else []
        if not came:  # else a person sees the newcomers, and so settles it
            columns += awaited
        doubts = [Doubt(digest(column), True, why) for column, why in found.secret.items()]
        for key in found.unmatched:
            alike = came if self._lacks_ledger and previous else _near(key, came)
            doubts += (
                Doubt(digest(each), False, f"the rule that protects {shown(key)} matches no column") for each in alike
            )
        doubts += self._of_the_table(table, view, is_new=previous is None)
        cleared = ("",) if view.options.secret is False else digests(found.cleared)
        if not (whole or columns or doubts or (cleared and view.record is not previous)):
            return None
        words = word_digests(table.name.table) if whole else ()
        entry = Entry(table.name[:2], key_of(table.name), whole, words)
        return replace(entry, columns=_in_order(columns), doubts=tuple(doubts), cleared=cleared)

    def _masked_and_dropped(self, view: RenderedView, previous: ViewRecord | None) -> Iterator[Withheld]:
        """Yields the columns that people had masked, and that have now been dropped.

        People's own LookML tells of its masks for as long as their columns exist, and the ledger only after that.
        """
        for each in table_delta(previous, view.record).went if view.dropped else ():
            if each.name in self._refinements.get(view.record.view, UNREFINED).masks:
                yield Withheld(digest(each.column), How.MASKED, word_digests(each.column))

    def _gone_but_still_named(
        self, was: Sequence[Withheld], columns: Sequence[Withheld], table: Table, view: RenderedView
    ) -> list[Withheld]:
        """Lists the withheld columns that are gone, but that a rule or people's LookML still names.

        Such a column may yet turn up under another name.
        """
        present = {each.column for each in columns}.union(digests(each.name for each in table.columns))
        gone = list({each.column: replace(each, is_gone=True) for each in was if each.column not in present}.values())
        if view.protection.unmatched or not gone:
            return gone
        named = digests(self._refinements.get(view.record.view, UNREFINED).fields)
        return [each for each in gone if each.column in named and each.how in (How.GUARDED, How.MASKED)]

    @cached_property
    def _refinements(self) -> Refinements:
        return refinements_in(self._project, self._reading.sql)

    def _of_the_table(self, table: Table, view: RenderedView, *, is_new: bool) -> Iterator[Doubt]:
        options = view.options
        if options.grants:
            return
        keys = (self._unmatched if self._lacks_ledger else _near(table.name.table, self._unmatched)) if is_new else ()
        if keys:
            yield Doubt("", False, f"the rule that protects {shown(keys[0])} matches no table")
        elif options.secret is not False and table.tags and (why := why_marked(table.tags)):
            yield Doubt("", True, why)
        elif options.secret and is_new:
            yield Doubt("", True, "a rule says so")

    def _withheld(self, column: ProtectedColumn, table: Table) -> Withheld | None:
        """Makes the ledger's note of a protected column, or gives None if its only mask is SQL that leaves it whole."""
        how, grants = column.how, tuple(sorted(set(column.grants)))
        if how is How.MASKED and not self._snippets.treatment(column.sql, column.path):
            if not grants:
                return None
            how = How.GUARDED
        words = () if how is How.OMITTED else word_digests(telling_name(table.name.table, column.path))
        within = digests(outer_paths(column.path)[:-1])
        return Withheld(digest(column.path), how, words, within, grants, column.by_name)


def is_news(old: Mapping[str, Entry], new: Mapping[str, Entry]) -> bool:
    """Whether the ledger is worth a commit of its own. A doubt that is settled can wait for the next one."""

    def protections(entries: Mapping[str, Entry]) -> set[object]:
        own = (each for each in entries.values() if each.protects)
        return {
            (each.table, each.whole, each.is_gone, each.words, each.whole is How.EXCLUDED or each.columns)
            for each in own
        }

    before, after = (
        {(key, each.column) for key, entry in side.items() for each in entry.doubts} for side in (old, new)
    )
    return protections(old) != protections(new) or not after <= before


def _in_order(columns: Sequence[Withheld]) -> tuple[Withheld, ...]:
    return tuple(sorted(columns, key=lambda each: each.column))


def _near(name: str, names: Sequence[str]) -> list[str]:
    """Keeps the names whose last part is spelled nearly like `name`.

    A character that only one of two has counts against their likeness, which rules out most at little cost.
    """
    characters = _characters(own := name.lower())
    return [
        each
        for each, (other, theirs) in zip(names, map(_last_part, names), strict=True)
        if (characters ^ theirs).bit_count() <= (1 - _LIKENESS) * (len(own) + len(other)) + 1
        and get_close_matches(own, [other], cutoff=_LIKENESS)
    ]


@lru_cache(maxsize=4096)
def _last_part(path: str) -> tuple[str, int]:
    name = path.lower().rpartition(".")[2]
    return name, _characters(name)


def _characters(name: str) -> int:
    """Gives the characters of a name as a set of bits."""
    return sum({1 << ord(character) % 128 for character in name})
