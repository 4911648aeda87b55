"""Finds SQL that reads a column whose type has changed, so that it may fail or give another result."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lookgen.analysis.drift.history import TableHistory
from lookgen.analysis.drift.sites import fault, is_peoples
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.state import State
from lookgen.catalog import Kind
from lookgen.findings import Finding
from lookgen.plumbing.text import shown
from lookgen.stored.ledger import ColumnType, digest
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trace import Parts, Trace, Treatment
from lookgen.warehouse.widening import is_float, is_long, is_padded, is_whole, is_widened

_SCALE = re.compile(r",\s*(\d+)\s*\)")
_AVERAGES = ("average", "average_distinct")


class _Use(NamedTuple):
    """What some SQL does with one column of the warehouse."""

    table: Parts
    path: str
    line: int
    is_direct: bool  # it names the column, and not a field or a derived table's column that is made from it
    is_worked_on: bool  # it is compared or goes into a function, and is not just passed on
    is_calculated: bool  # as in a division or a cast to text
    may_be_summed: bool  # it may have been summed on its way to this SQL


def retyped_columns(site: Site, history: TableHistory) -> Iterator[Finding]:
    """Yields a fault for each column that some SQL reads, and whose change of type matters to it.

    Any reader minds a type of another kind, or a narrower one. A wider one matters only to some calculations.
    """
    traces = site.snippet.traces if history.has_other_types else ()
    for use in (each for trace in traces for each in _uses(trace, site, history.after)):
        versions = history.versions(use.table)
        was, now = (each.columns.get(digest(use.path)) for each in versions) if versions else (None, None)
        if was and now and was.text and now.text and was.text != now.text:
            is_altered = _alters_result(use, was, now, site, history.after.syntax)
            # What a generated field reads as it is, the comparison of the two views reports.
            if is_altered or (use.is_direct and is_peoples(site) and is_retyped(was, now, history.after.syntax)):
                message = f"{'calculates with' if is_altered else 'reads'} column {shown(use.path)}, whose type changed"
                fix = f"It was {was.text}, and is now {now.text}. Check the numbers."
                yield fault(site, use.line, "field-changed", message, fix)


def is_retyped(was: ColumnType, now: ColumnType, syntax: SqlSyntax | None) -> bool:
    """Whether a column's new type is of another kind than its old one, or holds less."""
    return was.text != now.text and (was.kind is not now.kind or not is_widened(was.text, now.text, syntax))


def _uses(trace: Trace, site: Site, state: State) -> Iterator[_Use]:
    calculated = {read.untreated for read in trace.calculated}
    worked_on = {read.untreated for read in trace.values if read.treatment is not Treatment.WHOLE}
    for read in dict.fromkeys(trace.reads):
        direct = {(each.table, each.path) for each in state.binder.sources(read, site)}
        is_followed = read in calculated or read in worked_on or _is_an_average(site)
        origins = [each for each in state.lineage.of_read(read, site) if each.is_sure] if is_followed else []
        worked_out = {(each.table, each.path) for each in origins if each.steps}
        for column in sorted(direct | {(each.table, each.path) for each in origins}):
            yield _Use(
                *column, read.line, column in direct, read in worked_on, read in calculated, column in worked_out
            )


def _alters_result(use: _Use, was: ColumnType, now: ColumnType, site: Site, syntax: SqlSyntax | None) -> bool:
    """Whether the same values may give another result in the new type."""
    if _changes_form(was, now, syntax):
        is_rounded = syntax is not None and any(syntax.parse_type(each.text).avg_operand for each in (was, now))
        return (
            use.is_calculated
            or (is_rounded and _is_an_average(site))
            or (use.is_worked_on and _gains_digits(was, now, syntax))
        )
    if syntax and use.is_calculated and is_long(now.text, syntax) and not is_long(was.text, syntax):
        return not syntax.minding_width.isdisjoint(site.snippet.words | ({"sum"} if use.may_be_summed else set()))
    return False


def _is_an_average(site: Site) -> bool:
    """Whether the SQL is of a hand-written average. Some warehouses round one to the digits of its column."""
    return site.field is not None and site.field.get("type") in _AVERAGES and is_peoples(site)


def _changes_form(was: ColumnType, now: ColumnType, syntax: SqlSyntax | None) -> bool:
    """Whether the same value may now divide, or be spelled, in another way: 1 becomes 1.00, or loses its padding."""
    if now.kind is Kind.NUMBER:
        return _scale(was.text, syntax) != _scale(now.text, syntax)
    return is_padded(was.text, syntax)


def _gains_digits(was: ColumnType, now: ColumnType, syntax: SqlSyntax | None) -> bool:
    """Whether a float has become a wider one, in which the stored 0.1 is 0.10000000149."""
    return is_float(was.text, syntax) and is_float(now.text, syntax) and not is_widened(now.text, was.text, syntax)


def _scale(text: str, syntax: SqlSyntax | None) -> str:
    """Gives a type's digits after the point, or "whole". A type that states none gives its own name."""
    scale = _SCALE.search(text)
    return "whole" if is_whole(text, syntax) else scale[1] if scale else text.lower()
