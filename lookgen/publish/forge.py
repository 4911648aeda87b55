"""What lookgen needs of a service that has pull requests."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

from lookgen.findings import Finding
from lookgen.text import listed

PAGE_SIZE = 100
_MOST_PAGES = 100


class PullState(Enum):
    OPEN = auto()
    MERGED = auto()
    CLOSED = auto()


class Merge(Enum):
    CHECKING = auto()  # the service has yet to work it out
    READY = auto()
    DONE = auto()
    WAITING = auto()  # the service will merge it when its policies are met
    BLOCKED = auto()  # by a policy
    FORBIDDEN = auto()  # by a rule that no review or check will meet
    BEHIND = auto()  # a policy wants the branch to hold the target's last commit
    CONFLICT = auto()
    MOVED = auto()  # the branch is no longer at the commit that was checked
    TARGET_MOVED = auto()


class MergeAnswer(NamedTuple):
    merge: Merge
    reason: str = ""  # in the service's words
    fix: str = ""  # where the advice is particular to it


class Rules(NamedTuple):
    """How the target branch may be merged into, as far as the token may read that."""

    method: str  # that the job asks for
    methods: frozenset[str] | None = None  # that are allowed; None if any will do
    needs_signatures: bool = False
    queued: int | None = None  # how many wait in its merge queue or train; None if it has none


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    state: PullState
    target: str
    opened: datetime
    is_draft: bool
    title: str
    description: str
    head: str | None  # the branch's commit, as the service last saw it
    merges_itself: bool
    verdict: MergeAnswer


@dataclass(frozen=True)
class Terms:
    """What the job asks of each of its pull requests."""

    branch: str
    target: str
    method: str
    labels: tuple[str, ...]
    reviewers: tuple[str, ...]


class Forge(Protocol):
    """The pull requests from lookgen's branch."""

    text_limit: int  # for the title and the description together
    findings: list[Finding]

    def size_of(self, text: str) -> int:
        """Counts text as the service does against `text_limit`."""

    def history(self, *, whole: bool = False) -> list[PullRequest]:
        """The latest, or all, to any target, newest first. Only an open one is sure to have all its description."""

    def read(self, request: PullRequest) -> PullRequest:
        """As it is now. Only this is sure to have a verdict."""

    def open(self, title: str, description: str) -> PullRequest: ...

    def edit(self, request: PullRequest, title: str, description: str) -> PullRequest: ...

    def close(self, request: PullRequest, description: str) -> None: ...

    def merge(self, request: PullRequest, message: str) -> MergeAnswer:
        """Merges exactly the request's head, and waits for the result."""

    def merge_later(self, request: PullRequest, message: str) -> MergeAnswer: ...

    def cancel_merge_later(self, request: PullRequest) -> None:
        """Also takes it out of a merge queue."""

    def rules(self) -> Rules: ...

    def enqueue(self, request: PullRequest) -> MergeAnswer:
        """Adds exactly the request's head to the target's merge queue."""


def reviewers_skipped(names: list[str], reason: str, fix: str = "Mend `reviewers`.") -> Finding:
    """Only a warning: a reviewer who has left must not stop the nightly job."""
    return Finding("reviewer-skipped", f"no review is asked of {listed(names)}: {reason}", fix)


def in_pages(page_at: Callable[[int], list[Any]], *, whole: bool) -> list[Any]:
    found: list[Any] = []
    for number in range(1, _MOST_PAGES + 1 if whole else 2):
        found += (page := page_at(number))
        if len(page) < PAGE_SIZE:
            break
    return found


def label_skipped(name: str, reason: str, right: str) -> Finding:
    fix = f"Create the label by hand, or give the token {right}."
    return Finding("label-skipped", f'the label "{name}" is not added: {reason}', fix)
