"""Holds a new table that is named like a protected one, or takes its place."""

from collections.abc import Iterator, Sequence

from lookgen.analysis.access.arrivals import Arrival
from lookgen.analysis.access.names import Names
from lookgen.analysis.access.paths import Access
from lookgen.analysis.lineage.tables import folded
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.result.changes import Change, ChangeKind
from lookgen.stored.ledger import Ledger, key_of


def held_tables(arrivals: Sequence[Arrival], before: Access, after: Access) -> Iterator[Change]:
    old, new = before.project.ledger, after.project.ledger
    newcomers = [each for each in arrivals if each.is_of_a_new_table] if old.entries else []
    if not newcomers:
        return
    names, has_lost_one = Names[str](), _has_lost_a_protected_table(old, after.project)
    for key, entry in old.entries.items():
        if entry.whole and entry.protects:
            names.add(entry.words or new.entries.get(key, entry).words, key)  # the first format has no words
    for arrival in newcomers:
        entry, table = arrival.entry_in(new), arrival.record.table
        if entry.whole or arrival.key in old.entries:
            continue
        if any(names.contained_in(table.table)):
            why = "it is named like a table that is withheld"
        elif has_lost_one and not entry.columns:
            why = "a table that was withheld, whole or in part, is gone, and may have been renamed"
        else:
            continue
        if not before.ways_to(folded(table)).readers:  # else its paths are judged against those of people's view
            yield arrival.held(ChangeKind.WAS_WITHHELD, [], why)


def _has_lost_a_protected_table(old: Ledger, project: ResolvedProject) -> bool:
    new = project.ledger
    present = {key_of(each.table) for each in project.sources.generated_views.values()}
    present.update(key for key, entry in new.entries.items() if not entry.is_gone)
    awaited = {key for key, entry in old.entries.items() if entry.protects and not entry.is_replaced}
    return not awaited <= present and not _have_rules_followed(old, new)


def _have_rules_followed(old: Ledger, new: Ledger) -> bool:
    """Whether as many tables have come to be protected as protected ones have gone."""
    had, has = _protected_tables(old), _protected_tables(new)
    return 0 < len(had - has) <= len(has - had)


def _protected_tables(ledger: Ledger) -> set[str]:
    return {key for key, entry in ledger.entries.items() if entry.protects and not entry.is_gone}
