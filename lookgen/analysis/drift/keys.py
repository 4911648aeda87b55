"""The columns that joins count on being unique, and the keys that have gone from under them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lookgen.analysis.drift.history import TableHistory
from lookgen.analysis.drift.sites import fault, is_peoples
from lookgen.analysis.lineage.origins import Origin
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.state import State
from lookgen.findings import Finding
from lookgen.plumbing.text import listed, shown
from lookgen.stored.ledger import TableShape, digests
from lookgen.warehouse.trace import Parts


class ReliedKey(NamedTuple):
    table: Parts
    columns: tuple[str, ...]


def lost_keys(site: Site, history: TableHistory) -> Iterator[Finding]:
    for table, columns in relied_keys(site, history.after) if history.has_other_keys else ():
        versions = history.versions(table)
        if versions and is_unique(versions.was, columns) and not is_unique(versions.now, columns):
            message = f"counts on {listed(columns)} of {shown(versions.table)} being unique, and that key is gone"
            yield fault(site, 1, "lost-key", message, "Rows may repeat in a join. Run `lookgen verify --keys`.")


def relied_keys(site: Site, state: State) -> Iterator[ReliedKey]:
    """Yields the columns by which some SQL may expect to find no more than one row of a table."""
    for origins in (_of_primary_key(site, state), _of_join(site, state), _of_query(site, state)):
        columns: dict[Parts, set[str]] = {}
        for each in origins:
            if each.is_sure and each.path:
                columns.setdefault(each.table, set()).add(each.path)
        yield from (ReliedKey(table, tuple(sorted(columns[table]))) for table in sorted(columns))


def is_unique(shape: TableShape, columns: Iterable[str]) -> bool:
    given = set(digests(columns))
    return any(given.issuperset(key) for key in shape.keys)


def _of_primary_key(site: Site, state: State) -> Iterator[Origin]:
    """Yields the columns of a hand-written primary key, if its view is in an explore with joins.

    Looker's sums through any join rest on the primary key. A generated one follows the warehouse.
    """
    is_key = site.field and site.field.get("primary_key") == "yes" and is_peoples(site)
    name = site.view.name if site.view else ""
    explores = (explore for model in (site.model, *site.others) for explore, _ in model.joined.get(name, ()))
    if is_key and any(explore.joins for explore in explores):
        yield from state.lineage.of_site(site)


def _of_join(site: Site, state: State) -> Iterator[Origin]:
    """Yields the columns that an explore's join matches, on each side that it calls "one"."""
    explore = site.explore
    if explore and site.snippet.node.key == "sql_on" and (join := explore.joins.get(site.subject.part)):
        near, _, far = (join.get("relationship") or "many_to_one").partition("_to_")
        aliases = [*([join.name] if far == "one" else ()), *(explore.joined_to(join) if near == "one" else ())]
        views = filter(None, map(explore.views.get, aliases))
        tables = {each.table for view in views for each in state.lineage.of_rows(view, site.model)}
        yield from (each for each in state.lineage.of_site(site) if each.table in tables)


def _of_query(site: Site, state: State) -> Iterator[Origin]:
    """Yields the columns that pick the rows of a query that joins tables, or of a subquery in an expression."""
    for trace in site.snippet.traces:
        if trace.has_joins or (trace.tables and site.field):
            yield from (origin for read in trace.filtering for origin in state.lineage.of_read(read, site))
