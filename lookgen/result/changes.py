"""One difference that a Looker user could see, and whether it is harmless."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from lookgen.findings import Finding
from lookgen.lookml.tree import Node
from lookgen.result.usage import Usage


class ChangeKind(StrEnum):
    """The kinds of change, with those that matter most first."""

    LOOKS_SECRET = "looks-secret"
    WAS_WITHHELD = "was-withheld"
    ACCESS_WIDENED = "access-widened"
    DECLINED = "declined"
    REVERTED = "reverted"
    EDITED = "edited"
    REPOINTED = "repointed"
    VIEW_REMOVED = "view-removed"  # or a model, an explore, a join or anything else that has a name
    FIELDS_REMOVED = "fields-removed"
    KIND_CHANGED = "kind-changed"
    TYPE_CHANGED = "type-changed"
    KEY_CHANGED = "key-changed"
    KEY_ADDED = "key-added"
    SQL_CHANGED = "sql-changed"
    PARAMETER_CHANGED = "parameter-changed"
    GRANT_UNDEFINED = "grant-undefined"
    IMPORT_CHANGED = "import-changed"
    UNREADABLE = "unreadable"
    SCHEMA_ADDED = "schema-added"
    RETYPED = "retyped"  # to a type that holds all that the old one did
    ACCESS_NARROWED = "access-narrowed"
    VIEW_ADDED = "view-added"
    FIELDS_ADDED = "fields-added"  # or columns of a derived table
    EXPLORE_ADDED = "explore-added"  # or a join or a model
    DEFINITION_ADDED = "definition-added"  # a datagroup, a test, a dashboard and the like
    RESTYLED = "restyled"


ADDITIONS = (ChangeKind.VIEW_ADDED, ChangeKind.FIELDS_ADDED, ChangeKind.EXPLORE_ADDED, ChangeKind.DEFINITION_ADDED)
LIFTED_PROTECTIONS = (ChangeKind.WAS_WITHHELD, ChangeKind.ACCESS_WIDENED)
EXPOSURES = (ChangeKind.LOOKS_SECRET, *LIFTED_PROTECTIONS)
REFUSALS = (ChangeKind.DECLINED, ChangeKind.REVERTED, ChangeKind.EDITED)
REMOVALS = (ChangeKind.VIEW_REMOVED, ChangeKind.FIELDS_REMOVED)
# A list of bad changes is never complete, so the list is of these, and all else is held.
HARMLESS = (*ADDITIONS, ChangeKind.RETYPED, ChangeKind.ACCESS_NARROWED, ChangeKind.RESTYLED)

_RANKS = {kind: rank for rank, kind in enumerate(ChangeKind)}


@dataclass(frozen=True)
class Change:
    kind: ChangeKind
    message: str
    models: tuple[str, ...] = ()  # the models that see the change
    explore: str = ""
    join: str = ""
    view: str = ""
    fields: tuple[str, ...] = ()
    column: str = ""
    parameter: str = ""
    before: str | None = None
    after: str | None = None
    place: str = ""
    line: int | None = None
    adds_fault: bool = False
    renaming: str = ""  # such as "amt to amount", if it is one of several changes that do only that
    fix: str = ""  # where the advice is particular to it
    usage: Usage | None = None  # of what goes or changes its meaning, if Looker was asked

    @property
    def harmless(self) -> bool:
        return self.kind in HARMLESS and not self.adds_fault

    def at(self, node: Node, before: str | None = None, after: str | None = None) -> "Change":
        return replace(self, place=node.path, line=node.line, before=before, after=after)


@dataclass(frozen=True, slots=True)
class Hold(Finding):
    """A reason why a merge waits for a person."""

    change: Change | None = field(default=None, compare=False, repr=False)  # if the reason is one change


def change_behind(hold: Finding) -> Change | None:
    return hold.change if isinstance(hold, Hold) else None


def by_importance(change: Change) -> tuple[bool, int, str, str, str]:
    return change.harmless, _RANKS[change.kind], change.view, change.explore, change.message
