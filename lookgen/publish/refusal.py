"""What a person refused, in one shape whether they closed, reverted, pushed away or edited."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from lookgen.planning.deeds import Deed
from lookgen.publish.history import FileHistory, Moment, by_commit
from lookgen.result.changes import ChangeKind


@dataclass(frozen=True)
class Refusal:
    """Deeds that a person refused. Each stays refused until the target branch has had it after all."""

    kind: ChangeKind
    digests: frozenset[str]  # of the deeds
    since: Moment
    deeds: tuple[Deed, ...] = ()  # those of them that are known in full
    names: frozenset[str] = frozenset()  # of the files that they were in
    url: str = ""  # of the pull request, if one was closed
    is_certain: bool = True  # else nothing tells what was refused, and every deed is taken for it


def done_since(history: FileHistory, moment: Moment, names: Collection[str], *, in_full: bool = False) -> list[Deed]:
    """Lists the deeds that the target branch has had in the files with those names, since that moment."""
    steps = history.since(moment, names)
    history.fetch_texts(steps)
    return [deed for commit in by_commit(steps) for deed in history.deeds_of(commit, in_full=in_full)]


def digests_of(deeds: Iterable[Deed]) -> frozenset[str]:
    return frozenset(each.digest for each in deeds)
