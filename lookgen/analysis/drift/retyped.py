"""SQL that reads a column whose type has changed, so that it may fail or give another result."""

import re
from collections.abc import Iterator

from lookgen.analysis.drift.history import History
from lookgen.analysis.drift.sites import fault, is_peoples
from lookgen.analysis.lineage.sites import Site
from lookgen.catalog import Kind
from lookgen.findings import Finding
from lookgen.ledger import ColumnType, digest
from lookgen.text import shown
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trace import ColumnRead, Trace, Treatment
from lookgen.warehouse.widening import is_float, is_whole, is_widened

_PADDED = re.compile(r"n?char(?!acter var)|bpchar")
_SCALE = re.compile(r",\s*(\d+)\s*\)")
_AVERAGES = ("average", "average_distinct")


def retyped_columns(site: Site, history: History) -> Iterator[Finding]:
    """Any reader minds a type of another kind, or a narrower one. A wider one matters only to some calculations."""
    state, is_written = history.after, is_peoples(site)
    is_average = is_written and site.field is not None and site.field.get("type") in _AVERAGES
    if not is_written and site.field and site.field.get("primary_key") == "yes":
        return  # lookgen joins a key's parts as text, which stays unique
    for trace in site.snippet.traces:
        calculated, worked_on = {read.untreated for read in trace.calculated}, _worked_on(trace)
        for read in dict.fromkeys((*trace.reads, *sorted(calculated, key=lambda each: (each.line, each.path)))):
            # What a generated field reads as it is, the comparison of the two views reports.
            direct = {(each.table, each.path) for each in state.binder.sources(read, site) if is_written}
            origins = state.lineage.of_read(read, site) if is_average or read in calculated or read in worked_on else ()
            for table, path in sorted(direct | {(each.table, each.path) for each in origins if each.is_sure}):
                versions = history.versions(table)
                was, now = (each.columns.get(digest(path)) for each in versions) if versions else (None, None)
                if not (was and now and was.text and now.text) or was.text == now.text:
                    continue
                is_calculated = (
                    (read in calculated and _changes_form(was, now))
                    or (read in worked_on and is_written and _changes_last_digits(was, now))
                    or (is_average and _changes_form(was, now) and _rounds_averages(state.syntax, was, now))
                )
                if is_calculated or ((table, path) in direct and is_retyped(was, now)):
                    verb = "calculates with" if is_calculated else "reads"
                    message = f"{verb} column {shown(path)}, whose type changed"
                    fix = f"It was {was.text}, and is now {now.text}. Check the numbers."
                    yield fault(site, read.line, "field-changed", message, fix)


def is_retyped(was: ColumnType, now: ColumnType) -> bool:
    """Whether the new type is of another kind, or holds less."""
    return was.text != now.text and (was.kind is not now.kind or not is_widened(was.text, now.text, now.kind))


def _worked_on(trace: Trace) -> set[ColumnRead]:
    """The reads that are compared or go into a function, and are not just passed on."""
    return {read.untreated for read in trace.values if read.treatment is not Treatment.WHOLE}


def _changes_form(was: ColumnType, now: ColumnType) -> bool:
    """Whether the same value may now divide, or be spelled, in another way: 1 becomes 1.00, or loses its padding."""
    if now.kind is Kind.NUMBER:
        return _scale(was.text) != _scale(now.text)
    return bool(_PADDED.match(was.text.lower()))


def _changes_last_digits(was: ColumnType, now: ColumnType) -> bool:
    """Whether a float has become a wider one, in which the stored 0.1 is 0.10000000149."""
    return is_float(was.text) and is_float(now.text) and not is_widened(now.text, was.text, now.kind)


def _rounds_averages(syntax: SqlSyntax | None, *types: ColumnType) -> bool:
    """Whether the warehouse rounds the average of one of these types to that type's own digits."""
    return syntax is not None and any(syntax.parse_type(each.text).avg_operand for each in types)


def _scale(text: str) -> str:
    """The digits after the point, of a whole number or a decimal. Any other type has a form of its own."""
    scale = _SCALE.search(text)
    return "whole" if is_whole(text) else scale[1] if scale else text.lower()
