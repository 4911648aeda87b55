"""Collects a view's foreign keys, from which explores make their joins."""

from lookgen.generation.views.columns import Columns
from lookgen.generation.views.job import TableJob
from lookgen.stored.record import Link, ViewRecord


def links_of(job: TableJob, columns: Columns, previous: ViewRecord | None) -> tuple[Link, ...]:
    """Gives a view's links.

    A rule's join replaces a declared key on its columns, but another tool's renames no join.
    """
    links = []
    had = previous.links if previous else ()
    keys = {Link(key.columns, key.target or "", key.target_columns, at=key.at): key for key in job.table.foreign_keys}
    declared = {link for link, key in keys.items() if link in had or not key.is_overruled}
    staying = {frozenset(link.columns) for link in had if link in declared}
    for name, (join, origin) in sorted((job.options.joins or {}).items()):
        if origin.is_borrowed and frozenset(join.columns) in staying:
            continue
        if found := columns.named_by(origin, f"joins: {name}", [*join.columns, *filter(None, [join.at])]):
            own = tuple(leaf.column.name for leaf in found)
            own, moment = (own[:-1], own[-1]) if join.at else (own, "")
            links.append(Link(own, join.to, join.to_columns, name, moment))
    ruled = {frozenset(link.columns) for link in links}
    return (*links, *sorted((link for link in declared if frozenset(link.columns) not in ruled), key=repr))
