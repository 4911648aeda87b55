"""The result of each command, with the fields that only it has."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from lookgen.result import Result, TableRow, usage_rows
from lookgen.result.items import DbtExposure, Described, Diagnosis, Health, ListedTable, Use
from lookgen.result.usage import Usage


@dataclass(repr=False, kw_only=True)
class GenerateResult(Result):
    """What `generate` wrote, or would write."""

    views: int = 0  # how many generated ones there are after the run


@dataclass(repr=False, kw_only=True)
class SyncResult(Result):
    """What `sync` proposed, merged and deployed."""

    views: int = 0  # how many generated ones there are after the run
    commit: str | None = None
    pull_request: str | None = None
    merged_commit: str | None = None  # of the branch that this run merged, if any
    harmless_part: "SyncResult | None" = None  # what went by a pull request of its own, while the rest is held
    deployed: bool = False

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"harmless_part": self.harmless_part and self.harmless_part.as_dict()}


@dataclass(repr=False, kw_only=True)
class RenameResult(Result):
    """What `rename` edited, and the places that it left."""

    counts: dict[str, int] = field(default_factory=dict)


@dataclass(repr=False, kw_only=True)
class AdoptResult(Result):
    """The views that `adopt` took over or gave back."""

    views: int = 0
    counts: dict[str, int] = field(default_factory=dict)


@dataclass(repr=False, kw_only=True)
class MigrateResult(Result):
    """What `migrate` moved or, given no view, the derived tables that there are."""

    counts: dict[str, int] = field(default_factory=dict)
    derived_tables: list[ListedTable] = field(default_factory=list)

    def _own_rows(self) -> Iterator[TableRow]:
        return (("derived table", str(each), "") for each in self.derived_tables)


@dataclass(repr=False, kw_only=True)
class DiffResult(Result):
    """What changes for Looker's users between two states of a project."""

    counts: dict[str, int] = field(default_factory=dict)


@dataclass(repr=False, kw_only=True)
class LintResult(Result):
    """The faults that `lint` found."""

    counts: dict[str, int] = field(default_factory=dict)


@dataclass(repr=False, kw_only=True)
class VerifyResult(Result):
    """The fields and joins that the warehouse compiled, and those that it refused."""

    views: int = 0
    counts: dict[str, int] = field(default_factory=dict)


@dataclass(repr=False, kw_only=True)
class UsesResult(Result):
    """What reads a column, a table, a view or a field."""

    counts: dict[str, int] = field(default_factory=dict)
    uses: list[Use] = field(default_factory=list)
    usage: Usage | None = None  # what Looker adds, if it was asked

    def _own_rows(self) -> Iterator[TableRow]:
        for each in self.uses:
            yield (
                f"{each.place}:{each.line}",
                f"{each.kind} {each.name}",
                "\n".join(filter(None, (each.how, *each.offers))),
            )
        yield from usage_rows(self.usage) if self.usage else ()


@dataclass(repr=False, kw_only=True)
class ShowResult(Result):
    """Blocks as Looker sees them. The summary has them as LookML."""

    objects: list[Described] = field(default_factory=list)


@dataclass(repr=False, kw_only=True)
class GraphResult(Result):
    """Explores and their joins. The summary is a Mermaid diagram."""

    counts: dict[str, int] = field(default_factory=dict)


@dataclass(repr=False, kw_only=True)
class ExposuresResult(Result):
    """Explores and dashboards as dbt's exposures. The summary is the YAML file."""

    exposures: list[DbtExposure] = field(default_factory=list)


@dataclass(repr=False, kw_only=True)
class DoctorResult(Result):
    """What `doctor` found of each configured part."""

    counts: dict[str, int] = field(default_factory=dict)
    diagnoses: list[Diagnosis] = field(default_factory=list)

    @property
    def needs_person(self) -> bool:
        return any(each.status is Health.FAILED for each in self.diagnoses)

    def _own_rows(self) -> Iterator[TableRow]:
        return ((f"{each.part}: {each.status}", each.message, each.fix) for each in self.diagnoses)


@dataclass(repr=False, kw_only=True)
class InitResult(Result):
    """The files that `init` wrote. Each setting that it proposes is a finding."""


@dataclass(repr=False, kw_only=True)
class DemoResult(Result):
    """The nights of the demo."""

    views: int = 0
    steps: list[tuple[str, SyncResult]] = field(default_factory=list)  # each with its title

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"steps": [(title, step.as_dict()) for title, step in self.steps]}

    def _own_rows(self) -> Iterator[TableRow]:
        return ((title, step.summary, "") for title, step in self.steps)
