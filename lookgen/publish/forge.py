"""What lookgen needs of a service that has pull requests."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

from lookgen.findings import Finding
from lookgen.plumbing.text import listed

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
    """The rules for merging into the target branch, as far as the token may read them."""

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
    """The settings that apply to each of the job's pull requests."""

    branch: str
    target: str
    method: str
    labels: tuple[str, ...]
    reviewers: tuple[str, ...]


class Forge(Protocol):
    """A service's operations on the pull requests from lookgen's branch."""

    text_limit: int  # for the title and the description together
    findings: list[Finding]

    def size_of(self, text: str) -> int:
        """Counts text as the service does against `text_limit`."""

    def history(self, *, whole: bool = False) -> list[PullRequest]:
        """Lists the latest pull requests, or all of them, to any target, newest first.

        Only an open one is sure to have its whole description.
        """

    def read(self, request: PullRequest) -> PullRequest:
        """Reads a pull request afresh. Only this call is sure to tell whether it can be merged."""

    def open(self, title: str, description: str) -> PullRequest: ...

    def edit(self, request: PullRequest, title: str, description: str) -> PullRequest: ...

    def close(self, request: PullRequest, description: str) -> None: ...

    def merge(self, request: PullRequest, message: str) -> MergeAnswer:
        """Merges exactly the request's head, and waits for the result."""

    def merge_later(self, request: PullRequest, message: str) -> MergeAnswer: ...

    def cancel_merge_later(self, request: PullRequest) -> None:
        """Turns off a pull request's automatic merge, and takes it out of any merge queue."""

    def rules(self) -> Rules: ...

    def enqueue(self, request: PullRequest) -> MergeAnswer:
        """Adds exactly the request's head to the target's merge queue."""


def reviewers_skipped(names: list[str], reason: str, fix: str = "Mend `reviewers`.") -> Finding:
    """Warns of reviewers who were not asked. A reviewer who has left must not stop the nightly job."""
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
