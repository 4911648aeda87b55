"""What lookgen needs of a service that has pull requests."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol


class State(Enum):
    OPEN = auto()
    MERGED = auto()
    CLOSED = auto()


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    state: State
    title: str
    description: str
    head: str | None  # the branch's commit, as the service last saw it
    merges_itself: bool


class Merge(Enum):
    DONE = auto()
    WAITING = auto()  # the service will merge it when its policies are met
    BLOCKED = auto()  # by a policy
    CONFLICT = auto()
    MOVED = auto()  # the branch is no longer at the commit that was checked


class Forge(Protocol):
    """The pull requests from lookgen's branch to the target."""

    description_limit: int

    def history(self) -> list[PullRequest]:
        """Newest first. Only an open one is sure to have its whole description."""

    def open(self, title: str, description: str) -> PullRequest: ...

    def edit(self, request: PullRequest, title: str, description: str) -> PullRequest: ...

    def close(self, request: PullRequest, description: str) -> None: ...

    def merge(self, request: PullRequest, commit: str, message: str) -> tuple[Merge, str]:
        """Merges exactly `commit` and waits for the result. The text is the service's reason, if any."""

    def merge_later(self, request: PullRequest, message: str) -> Merge: ...

    def cancel_merge_later(self, request: PullRequest) -> PullRequest: ...
