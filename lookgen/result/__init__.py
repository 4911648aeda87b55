"""What every command returns. `lookgen.result.kinds` has what each one adds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from html import escape
from typing import Any

import msgspec

from lookgen.findings import Finding, Severity
from lookgen.plumbing.text import inert
from lookgen.result.changes import Change
from lookgen.result.usage import HISTORY_DAYS, Usage

TableRow = tuple[str, str, str]  # of a result, as a notebook shows it


class Outcome(StrEnum):
    UNCHANGED = "unchanged"
    WRITTEN = "written"
    OUT_OF_DATE = "out-of-date"  # --check
    PREVIEW = "preview"  # --diff and --dry-run
    PROPOSED = "proposed"  # a pull request is open, or with `forge: git` the branch is pushed
    MERGED = "merged"
    WAITING = "waiting"  # the service will merge it once its policies are met
    HELD = "held"
    CLOSED = "closed"  # no longer needed
    PASSED = "passed"  # of the commands that only read
    FAILED = "failed"
    DECLINED = "declined"  # a person closed the same change


@dataclass(repr=False)
class Result:
    """What a command did, and what it found. A list that does not apply to the command is empty."""

    outcome: Outcome
    summary: str
    findings: list[Finding] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    holds: list[Finding] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    diff: str | None = None

    @property
    def needs_person(self) -> bool:
        has_errors = any(finding.severity is Severity.ERROR for finding in self.findings)
        is_exposed = self.outcome is Outcome.WRITTEN and bool(self.holds)
        return has_errors or is_exposed or self.outcome in (Outcome.OUT_OF_DATE, Outcome.HELD)

    def as_dict(self) -> dict[str, Any]:
        """Gives the object that `--json` prints."""
        document = {**msgspec.to_builtins(self), "needs_person": self.needs_person}
        document["changes"] = [{**msgspec.to_builtins(each), "harmless": each.harmless} for each in self.changes]
        for hold in document["holds"]:
            hold.pop("change", None)  # which is among the changes
        return document

    def __repr__(self) -> str:
        return f"<lookgen: {self.summary}>"

    def _own_rows(self) -> Iterator[TableRow]:
        """Yields the rows for what only this kind of result has."""
        return iter(())

    def _repr_html_(self) -> str:
        rows: list[TableRow] = [(self.outcome, self.summary, ""), *self._own_rows()]
        rows += (row for change in self.changes if change.usage for row in usage_rows(change.usage))
        rows += [(each.code, str(each), each.fix) for each in (*self.holds, *self.findings)]
        rows += [(each.kind, each.message, "harmless" if each.harmless else "not harmless") for each in self.changes]
        cells = (
            "".join(f'<td style="text-align: left; white-space: pre-wrap">{escape(inert(cell))}</td>' for cell in row)
            for row in rows
        )
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


def usage_rows(usage: Usage) -> Iterator[TableRow]:
    for used in usage.fields:
        yield used.field, f"queries in {HISTORY_DAYS} days: {used.queries:,}", ""
        yield from ((used.field, f"{each.kind} {each.title}", each.url) for each in used.content)
    yield from (("may be in use", doubt, "") for doubt in usage.doubts)
