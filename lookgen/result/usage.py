"""What Looker says of the use of some fields."""

from dataclasses import dataclass

HISTORY_DAYS = 90  # as far back as Looker keeps it


@dataclass(frozen=True, order=True)
class SavedContent:
    kind: str  # Look, dashboard, schedule or alert
    id: str
    title: str
    url: str


@dataclass(frozen=True)
class FieldUsage:
    field: str  # as view.field, whatever the view is joined as
    content: tuple[SavedContent, ...]
    queries: int  # in HISTORY_DAYS


@dataclass(frozen=True)
class Usage:
    fields: tuple[FieldUsage, ...] = ()  # only those that are in use
    doubts: tuple[str, ...] = ()  # why there may be more

    @property
    def may_be_in_use(self) -> bool:
        return bool(self.fields or self.doubts)
