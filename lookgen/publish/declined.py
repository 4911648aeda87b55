"""What a person has declined, by closing a pull request. Its description keeps a digest of each change."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from lookgen.changes import Change, ChangeKind
from lookgen.project.parts import records_of
from lookgen.project.plan import Plan
from lookgen.publish.digests import DIGEST_LENGTH, deeds_of, views_of
from lookgen.publish.forge import PullRequest, State
from lookgen.publish.settling import to_settle

OPENING = "<!-- lookgen change "
_MARKER = re.compile(rf"{OPENING}\w+(?: again \d+)?(?: (?P<extent>of|with) (?P<digests>\w*))? -->")
_MOST_DIGESTS = 150  # a description on Azure DevOps has only about 3,400 characters


class _Listed(NamedTuple):
    digests: list[str]
    is_all: bool


def marker_for(plan: Plan) -> str:
    """It lists what closing the pull request declines, and what was declined and merging it accepts.

    It starts the description, since a list of pull requests may cut that short.
    """
    elsewhere = {record.view for path in plan.elsewhere for record in records_of(plan, path)}
    refused = {(each.view, each.column) for each in plan.changes if each.kind is ChangeKind.DECLINED}
    own = [each for each in deeds_of(plan) if (each.change.explore or each.change.view) not in elsewhere]
    asked_again = {each.digest for each in own if (each.change.view, each.change.column) in refused}
    digests = asked_again | {each.digest for each in own if not each.is_implied}
    extent, listed = ("of", digests) if len(digests) <= _MOST_DIGESTS else ("with", asked_again)
    again = f" again {plan.last_declined}" if asked_again else ""
    return f"{OPENING}{plan.fingerprint}{again} {extent} {''.join(sorted(listed)[:_MOST_DIGESTS])} -->"


def is_for(request: PullRequest, plan: Plan) -> bool:
    return f"{OPENING}{plan.fingerprint} " in request.description


def is_reminder(request: PullRequest) -> bool:
    """Whether it already said that its change had been declined."""
    return bool(_last_declined_before(request))


def declined_changes(
    plan: Plan, history: Sequence[PullRequest], read: Callable[[PullRequest], PullRequest]
) -> Iterator[Change]:
    """A hold for each of a checked plan's changes that was in a pull request which a person closed."""
    by_digest: dict[str, PullRequest] = {}
    of_everything, last_merge = "", max((each.number for each in history if each.state is State.MERGED), default=0)
    for request in closed_by_people(history):
        listed = _listed_in(request, read)
        by_digest |= dict.fromkeys(listed.digests, request)
        if not listed.is_all and request.number > last_merge:  # so all waits until a person next merges
            of_everything = request.url
    if not (by_digest or of_everything):
        return
    deeds = {each.digest: each for each in deeds_of(plan)}
    by_digest = {digest: request for digest, request in by_digest.items() if digest in deeds}
    for request in (each for each in history if each.state is State.MERGED and by_digest):
        if answers := _last_declined_before(request):  # a person has changed their mind
            accepted = _listed_in(request, read).digests
            by_digest = {key: each for key, each in by_digest.items() if key not in accepted or each.number > answers}
    views = views_of(plan)
    for digest, (change, view, is_implied) in deeds.items():
        if digest in by_digest:
            message = f"a person closed {by_digest[digest].url}, which had this: {change.message}"
        elif of_everything and not is_implied:
            message = f"a person closed {of_everything}, which may have had this: {change.message}"
        else:
            continue
        fix = to_settle(change, views.get(change.explore) if change.explore else view)
        yield replace(change, kind=ChangeKind.DECLINED, message=message, fix=fix)


def closed_by_people(history: Iterable[PullRequest]) -> list[PullRequest]:
    """When lookgen closes one, it takes the marker off."""
    closed = (each for each in history if each.state is State.CLOSED and OPENING in each.description)
    return sorted(closed, key=lambda each: each.number)


def _last_declined_before(request: PullRequest) -> int:
    found = re.search(rf"{OPENING}\w+ again (\d+) ", request.description)
    return int(found[1]) if found else 0


def _listed_in(request: PullRequest, read: Callable[[PullRequest], PullRequest]) -> _Listed:
    marker = _MARKER.search(request.description) or _MARKER.search(read(request).description)
    extent, digests = marker.groups("") if marker else ("", "")
    return _Listed(re.findall(f".{{{DIGEST_LENGTH}}}", digests), is_all=extent == "of")
