"""The things that some results list: derived tables, blocks, uses, exposures and diagnoses."""

from dataclasses import dataclass, field
from enum import StrEnum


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
