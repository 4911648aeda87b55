"""What a command did."""

from dataclasses import dataclass, field
from enum import StrEnum
from html import escape
from typing import Any

import msgspec

from lookgen.changes import Change
from lookgen.findings import Finding, Severity
from lookgen.text import inert
from lookgen.usage import HISTORY_DAYS, Usage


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


@dataclass(frozen=True)
class ListedTable:
    """A derived table, as `migrate` lists it."""

    view: str
    place: str
    line: int
    needs: list[str]
    becomes: str | None  # a view, a table or incremental
    reason: str | None  # why it cannot be moved

    def __str__(self) -> str:
        if self.reason:
            return f"{self.view}: stays, because {self.reason} ({self.place}:{self.line})"
        return f"{self.view}: {self.becomes}" + (f", after {', '.join(self.needs)}" if self.needs else "")


@dataclass(frozen=True)
class DescribedParameter:
    name: str
    value: str | list[str | dict[str, str]]
    text: str  # the value as LookML
    place: str | None = None  # None for a default
    line: int | None = None


@dataclass(frozen=True)
class Described:
    """A block as Looker sees it, for `show`."""

    kind: str
    name: str
    places: list[str]  # of its parts, weakest first
    parameters: list[DescribedParameter]
    blocks: list["Described"]
    models: list[str] = field(default_factory=list)
    fields: list[str] | None = None  # that a field's block makes
    view: str | None = None  # that an explore or a join is of
    tables: list[str] | None = None  # that a view reads


@dataclass(frozen=True)
class Offer:
    """An explore in which people can ask for a field."""

    model: str  # empty if the project has none
    explore: str
    alias: str
    guards: tuple[str, ...]

    def __str__(self) -> str:
        explore = ".".join(filter(None, (self.model, self.explore)))
        return f"{explore}, behind {' and '.join(self.guards)}" if self.guards else f"{explore}, open to all"


@dataclass(frozen=True)
class Use:
    """A line of LookML that reads what `uses` was asked about."""

    kind: str  # such as dimension, join or dashboard
    name: str
    place: str
    line: int
    through: list[str]  # the fields and views between the two, starting from what is read
    certain: bool = True  # else SQL that cannot be parsed is in the way, or Liquid picks the column
    explores: list[Offer] | None = None  # of a field whose value rests on what is read

    @property
    def how(self) -> str:
        way = f"through {' > '.join(self.through)}" if self.through else ""
        return ", ".join(filter(None, (way, "" if self.certain else "perhaps: the SQL cannot be parsed")))

    @property
    def offers(self) -> list[str]:
        return [] if self.explores is None else [f"in explore {each}" for each in self.explores] or ["in no explore"]

    def __str__(self) -> str:
        return f"{self.place}:{self.line}: {self.kind} {self.name}" + (f", {self.how}" if self.how else "")


@dataclass(frozen=True)
class DbtExposure:
    """An explore or a dashboard, with the keys of dbt's YAML."""

    name: str
    label: str
    type: str
    description: str
    url: str
    owner: dict[str, str]
    depends_on: list[str]


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Diagnosis:
    """What `doctor` found of one part."""

    part: str
    status: Health
    message: str
    fix: str = ""


@dataclass
class Result:
    outcome: Outcome
    summary: str
    views: int = 0
    written: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    holds: list[Finding] = field(default_factory=list)
    diff: str | None = None
    commit: str | None = None
    pull_request: str | None = None
    merged_commit: str | None = None  # of the branch that this run merged, if any
    harmless_part: "Result | None" = None  # what went by a pull request of its own, while the rest is held
    deployed: bool = False
    counts: dict[str, int] = field(default_factory=dict)  # lint's and verify's
    derived_tables: list[ListedTable] = field(default_factory=list)
    objects: list[Described] = field(default_factory=list)  # show's
    uses: list[Use] = field(default_factory=list)
    usage: Usage | None = None  # what Looker adds to `uses`
    diagnoses: list[Diagnosis] = field(default_factory=list)
    by_model: bool = False  # whether the changes are all that there is to tell, and are listed so
    exposures: list[DbtExposure] = field(default_factory=list)
    is_document: bool = False  # whether the summary is a file's whole text, which nothing may be printed beside
    steps: list[tuple[str, "Result"]] = field(default_factory=list)  # the demo's, each with its title

    @property
    def needs_person(self) -> bool:
        has_errors = any(finding.severity is Severity.ERROR for finding in self.findings)
        has_errors |= any(each.status is Health.FAILED for each in self.diagnoses)
        is_exposed = self.outcome is Outcome.WRITTEN and bool(self.holds)
        return has_errors or is_exposed or self.outcome in (Outcome.OUT_OF_DATE, Outcome.HELD)

    def as_dict(self) -> dict[str, Any]:
        document = {**msgspec.to_builtins(self), "needs_person": self.needs_person}
        document["changes"] = [{**msgspec.to_builtins(each), "harmless": each.harmless} for each in self.changes]
        document["harmless_part"] = self.harmless_part and self.harmless_part.as_dict()
        del document["by_model"], document["is_document"]
        return document

    def __repr__(self) -> str:
        return f"<lookgen: {self.summary}>"

    def _repr_html_(self) -> str:
        rows: list[tuple[str, str, str]] = [(self.outcome, self.summary, "")]
        rows += [(title, step.summary, "") for title, step in self.steps]
        rows += [(f"{each.part}: {each.status}", each.message, each.fix) for each in self.diagnoses]
        rows += [("derived table", str(each), "") for each in self.derived_tables]
        rows += [
            (f"{each.place}:{each.line}", f"{each.kind} {each.name}", "\n".join(filter(None, (each.how, *each.offers))))
            for each in self.uses
        ]
        for usage in filter(None, (self.usage, *(change.usage for change in self.changes))):
            for used in usage.fields:
                rows.append((used.field, f"queries in {HISTORY_DAYS} days: {used.queries:,}", ""))
                rows += [(used.field, f"{each.kind} {each.title}", each.url) for each in used.content]
            rows += [("may be in use", doubt, "") for doubt in usage.doubts]
        rows += [(each.code, str(each), each.fix) for each in (*self.holds, *self.findings)]
        rows += [
            (change.kind, change.message, "harmless" if change.harmless else "not harmless") for change in self.changes
        ]
        cells = (
            "".join(f'<td style="text-align: left; white-space: pre-wrap">{escape(inert(cell))}</td>' for cell in row)
            for row in rows
        )
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"
