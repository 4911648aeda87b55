"""Finds the SQL that a change of the warehouse breaks, or gives another result."""

from collections.abc import Iterable

from lookgen.analysis.drift import added, dropped, keys, missing, respelled, retyped, stars, unparsed
from lookgen.analysis.drift.history import TableHistory
from lookgen.analysis.drift.sites import files_near, written_sites
from lookgen.analysis.lineage.sites import sites_among
from lookgen.analysis.lineage.state import State
from lookgen.findings import Finding

_CHECKS = (
    missing.unknown_tables,
    missing.unknown_columns,
    dropped.dropped_tables,
    dropped.dropped_columns,
    respelled.respelled_tables,
    respelled.respelled_columns,
    added.captured_names,
    added.doubled_names,
    stars.changed_rows,
    retyped.retyped_columns,
    keys.lost_keys,
    unparsed.changed_words,
)


def drift(before: State, after: State, paths: Iterable[str]) -> list[Finding]:
    """Finds the new faults between two states, each of which knows the tables as they then were.

    `paths` are those of the files that differ.
    """
    history = TableHistory(before, after, paths)
    declared = list(after.project.declared_in(files_near(history.changed, history))) if history.changed else []
    touched = {name for model, name in declared if history.may_bear_on(name, model)}
    sites = sites_among(((model, name) for model, name in declared if name in touched), after.snippets)
    sites = list(written_sites(sites, after))
    return list(dict.fromkeys(each for site in sites for check in _CHECKS for each in check(site, history)))
