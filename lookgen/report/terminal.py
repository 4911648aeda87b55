"""A result as lines of text, each with the colour that a terminal should give it."""

from collections.abc import Iterator

from lookgen.findings import Finding, Severity
from lookgen.project.change import ADDITIONS, ChangeKind
from lookgen.result import Outcome, Result

Line = tuple[str, str | None]

_MOST_MINOR_CHANGES = 40
_SIGNS = {
    **dict.fromkeys(ADDITIONS, ("+", "green")),
    ChangeKind.VIEW_REMOVED: ("-", "red"),
    ChangeKind.FIELDS_REMOVED: ("-", "red"),
}
_MINOR = (*ADDITIONS, ChangeKind.RESTYLED)
_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: None}


def lines(result: Result) -> Iterator[Line]:
    for title, step in result.steps:
        yield title, "cyan"
        yield from ((f"  {text}", colour) for text, colour in lines(step))
        yield "", None
    for table in result.derived_tables:
        yield str(table), "yellow" if table.reason else None
    for text in (result.diff or "").splitlines():
        yield text, {"+": "green", "-": "red", "@": "cyan"}.get(text[:1])
    minor = [change for change in result.changes if change.kind in _MINOR]
    major = [change for change in result.changes if change.kind not in _MINOR]
    for change in major + minor[:_MOST_MINOR_CHANGES]:
        sign, colour = _SIGNS.get(change.kind, ("~", None))
        yield f"{sign} {change.message}", colour
    if len(minor) > _MOST_MINOR_CHANGES:
        yield f"  and {len(minor) - _MOST_MINOR_CHANGES:,} more; --json lists them all", None
    for finding in result.findings:
        yield from _finding(finding, finding.severity, _COLOURS[finding.severity])
    for hold in result.holds:
        yield from _finding(hold, "held" if result.outcome is Outcome.HELD else "review", "yellow")
    yield result.summary, None


def _finding(finding: Finding, label: str, colour: str | None) -> Iterator[Line]:
    yield f"{label}: {finding} [{finding.code}]", colour
    if finding.fix:
        yield f"  {finding.fix}", None
