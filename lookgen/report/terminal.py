"""Words a result as lines of text, each with the colour that a terminal should give it."""

from collections.abc import Iterable, Iterator

from lookgen.findings import Finding, Severity
from lookgen.report.grouping import by_model, folded_findings, not_among, with_last_of_each_fix
from lookgen.report.usage import of_changes, sentences
from lookgen.result import Outcome, Result
from lookgen.result.changes import ADDITIONS, REMOVALS, Change
from lookgen.result.items import Health
from lookgen.result.kinds import DemoResult, DiffResult, DoctorResult, MigrateResult, SyncResult, UsesResult
from lookgen.result.usage import Usage

Line = tuple[str, str | None]

_MOST_HARMLESS_CHANGES = 40
_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: None}
_HEALTH_COLOURS = {Health.OK: "green", Health.WARNING: "yellow", Health.FAILED: "red"}


def lines(result: Result) -> Iterator[Line]:
    """Words a result as lines. Warnings that every run repeats come first, so that the news stays on the screen."""
    yield from finding_lines(each for each in result.findings if each.is_standing)
    yield from _own_lines(result)
    for text in (result.diff or "").splitlines():
        yield text, {"+": "green", "-": "red", "@": "cyan"}.get(text[:1])
    if isinstance(result, DiffResult):
        yield from _changes_by_model(result.changes)
    else:
        yield from _changes(not_among(result.changes, result.holds))
    yield from _usage(of_changes(result.changes))
    yield from finding_lines(each for each in result.findings if not each.is_standing)
    for hold, with_fix in with_last_of_each_fix(result.holds):
        yield from _finding(hold, "held" if result.outcome is Outcome.HELD else "review", "yellow", with_fix=with_fix)
    yield result.summary, None


def finding_lines(findings: Iterable[Finding]) -> Iterator[Line]:
    for finding in folded_findings(findings):
        yield from _finding(finding, finding.severity, _COLOURS[finding.severity])


def _own_lines(result: Result) -> Iterator[Line]:
    """Yields the lines for what only one kind of result has."""
    match result:
        case DemoResult():
            for title, step in result.steps:
                yield title, "cyan"
                yield from ((f"  {text}", colour) for text, colour in lines(step))
                yield "", None
        case SyncResult(harmless_part=SyncResult() as part):
            yield from _changes(part.changes)
        case DoctorResult():
            for each in result.diagnoses:
                yield f"{each.status:<9}{each.part:<15}{each.message}", _HEALTH_COLOURS.get(each.status)
                if each.fix:
                    yield f"{'':<24}{each.fix}", None
        case MigrateResult():
            yield from ((str(table), "yellow" if table.reason else None) for table in result.derived_tables)
        case UsesResult():
            for use in result.uses:
                yield str(use), None if use.certain else "yellow"
                yield from ((f"  {offer}", None) for offer in use.offers)
            yield from _usage(result.usage)


def _usage(usage: Usage | None) -> Iterator[Line]:
    return ((f"looker: {text}", None) for text in sentences(usage, str, lambda each: f'"{each.title}" ({each.url})'))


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
