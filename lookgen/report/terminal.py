"""A result as lines of text, each with the colour that a terminal should give it."""

from collections.abc import Iterator

from lookgen.changes import ADDITIONS, REMOVALS, Change
from lookgen.findings import Finding, Severity
from lookgen.report.grouping import by_model, not_among, with_last_of_each_fix
from lookgen.report.usage import of_changes, sentences
from lookgen.result import Health, Outcome, Result

Line = tuple[str, str | None]

_MOST_HARMLESS_CHANGES = 40
_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: None}
_HEALTH_COLOURS = {Health.OK: "green", Health.WARNING: "yellow", Health.FAILED: "red"}


def lines(result: Result) -> Iterator[Line]:
    for title, step in result.steps:
        yield title, "cyan"
        yield from ((f"  {text}", colour) for text, colour in lines(step))
        yield "", None
    if part := result.harmless_part:
        yield from _changes(part.changes)
    for each in result.diagnoses:
        yield f"{each.status:<9}{each.part:<15}{each.message}", _HEALTH_COLOURS.get(each.status)
        if each.fix:
            yield f"{'':<24}{each.fix}", None
    for table in result.derived_tables:
        yield str(table), "yellow" if table.reason else None
    for use in result.uses:
        yield str(use), None if use.certain else "yellow"
        yield from ((f"  {offer}", None) for offer in use.offers)
    for text in (result.diff or "").splitlines():
        yield text, {"+": "green", "-": "red", "@": "cyan"}.get(text[:1])
    yield from (
        _changes_by_model(result.changes) if result.by_model else _changes(not_among(result.changes, result.holds))
    )
    for text in sentences(result.usage or of_changes(result.changes), str, lambda each: f'"{each.title}" ({each.url})'):
        yield f"looker: {text}", None
    yield from finding_lines(result)
    for hold, with_fix in with_last_of_each_fix(result.holds):
        yield from _finding(hold, "held" if result.outcome is Outcome.HELD else "review", "yellow", with_fix=with_fix)
    yield result.summary, None


def finding_lines(result: Result) -> Iterator[Line]:
    for finding in result.findings:
        yield from _finding(finding, finding.severity, _COLOURS[finding.severity])


def _changes(changes: list[Change]) -> Iterator[Line]:
    harmless = [change for change in changes if change.harmless]
    for change in [each for each in changes if not each.harmless] + harmless[:_MOST_HARMLESS_CHANGES]:
        sign, colour = (
            ("+", "green") if change.kind in ADDITIONS else ("-", "red") if change.kind in REMOVALS else ("~", None)
        )
        yield f"{sign} {change.message}", colour
    if len(harmless) > _MOST_HARMLESS_CHANGES:
        yield f"  and {len(harmless) - _MOST_HARMLESS_CHANGES:,} more; --json lists them all", None


def _changes_by_model(changes: list[Change]) -> Iterator[Line]:
    for heading, its_changes in by_model(changes).items():
        yield heading, "cyan"
        for change in its_changes:
            place = f" ({change.place}:{change.line})" if change.line else ""
            verdict, colour = ("harmless    ", None) if change.harmless else ("NOT HARMLESS", "yellow")
            yield f"  {verdict}  {change.message}{place}", colour


def _finding(finding: Finding, label: str, colour: str | None, *, with_fix: bool = True) -> Iterator[Line]:
    yield f"{label}: {finding} [{finding.code}]", colour
    if finding.fix and with_fix:
        yield from ((f"  {line}", None) for line in finding.fix.split("\n"))
