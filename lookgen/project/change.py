"""One difference between the generated views before and after, in a reviewer's terms."""

from dataclasses import dataclass
from enum import StrEnum


class ChangeKind(StrEnum):
    """What matters most comes first."""

    REPOINTED = "repointed"
    VIEW_REMOVED = "view-removed"
    FIELDS_REMOVED = "fields-removed"
    KIND_CHANGED = "kind-changed"
    KEY_CHANGED = "key-changed"
    ACCESS_WIDENED = "access-widened"
    SCHEMA_ADDED = "schema-added"
    RETYPED = "retyped"
    KEY_ADDED = "key-added"
    VIEW_ADDED = "view-added"
    FIELDS_ADDED = "fields-added"
    EXPLORE_ADDED = "explore-added"  # or a join
    RESTYLED = "restyled"


ADDITIONS = (ChangeKind.VIEW_ADDED, ChangeKind.FIELDS_ADDED, ChangeKind.EXPLORE_ADDED)
_RANKS = {kind: rank for rank, kind in enumerate(ChangeKind)}


@dataclass(frozen=True)
class Change:
    kind: ChangeKind
    view: str
    message: str
    column: str = ""
    fields: tuple[str, ...] = ()


def by_importance(change: Change) -> tuple[int, str, str]:
    return _RANKS[change.kind], change.view, change.message
