"""What each commit of a branch did to the generated files, in whatever folder they were at the time."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from lookgen.planning.deeds import Deed, Version, arrivals, deeds_between, version_of
from lookgen.publish.folders import FolderPeriod, files_in, folder_periods
from lookgen.publish.git import Git
from lookgen.publish.marker import OPENING
from lookgen.publish.trailers import TREE_TRAILER

_REVERT = re.compile(r"(?m)^(?:Merged PR \d+: )?Revert|^This reverts commit")
_RAW = re.compile(r"\n?:+(?:\d{6} )+(?P<blobs>(?:[0-9a-f]{40,} )+)[A-Z]+")  # a merge has a blob for each parent
_FORMAT = "--format=%x00%x00%H %at %B%x00"
_EVERY_COMMIT = ("-c", "--topo-order")
_MAIN_LINE = ("--first-parent", "--diff-merges=first-parent")


class Moment(NamedTuple):
    """A point in the target's history. The time stands in for the commit, should that history be rewritten."""

    commit: str = ""
    time: int = 0


class FileStep(NamedTuple):
    """What one commit did to a file. Each side is a blob, or empty if there is no file."""

    name: str  # of the file, without its folder
    before: str
    after: str
    moment: Moment = Moment()
    is_marked: bool = False  # as lookgen's
    is_revert: bool = False


FileSteps = defaultdict[str, list[FileStep]]  # by the file's name, newest first


class FileHistory:
    """The history of the generated files up to `tip`. `project` and `base` are folders of the repository there."""

    def __init__(self, git: Git, tip: str, project: str, base: str) -> None:
        self.git, self.tip = git, tip
        self._periods = folder_periods(git, tip, project, base)
        self.folders = list(dict.fromkeys(each.folder for each in self._periods))

    @cached_property
    def steps(self) -> FileSteps:
        """Gives every commit's changes to the files, including the commits of merged branches."""
        return by_name(step for period in self._periods for step in self._during(period, _EVERY_COMMIT))

    @cached_property
    def main_line(self) -> FileSteps:
        """Gives the changes to the files along the branch's first parents, where a merge is one step."""
        return by_name(step for period in self._periods for step in self._during(period, _MAIN_LINE))

    def outside(self, heads: Sequence[str]) -> FileSteps:
        """Gives the steps that lead to those commits, and that a squash has left out of the branch."""
        revisions = ("--ignore-missing", *heads, f"^{self.tip}")
        return by_name(_log(self.git, self.folders, *_EVERY_COMMIT, *revisions) if heads else ())

    def between(self, first: str, last: str) -> list[FileStep]:
        """Gives the difference between two commits, as one step for each file."""
        raw = self.git("diff", "-z", "--raw", "--no-abbrev", "--no-renames", first, last, "--", *self.folders)
        return list(_steps_in(raw))

    def since(self, moment: Moment, names: Iterable[str]) -> list[FileStep]:
        """Lists the steps of those files that the branch has gone through after that moment."""
        steps = [step for name in names for step in self.main_line[name]]
        if not steps:
            return []
        revisions = ("--ignore-missing", self.tip, *[f"^{moment.commit}"] * bool(moment.commit))
        later = set(self.git("rev-list", "--first-parent", *revisions).split())
        is_rewritten = not self.git.succeeds("merge-base", "--is-ancestor", moment.commit, self.tip)
        earliest = moment.time if is_rewritten else 0
        return [step for step in steps if step.moment.commit in later and step.moment.time >= earliest]

    def moment_of(self, commit: str) -> Moment:
        return Moment(commit, int(self.git("log", "-1", "--format=%at", commit)))

    def text_of(self, blob: str) -> str:
        return self.git.text_of(blob) if blob else ""

    def fetch_texts(self, steps: Iterable[FileStep]) -> None:
        """Fetches the contents on both sides of the steps in one request, ahead of reading them."""
        self.git.fetch_blobs({blob for step in steps for blob in (step.before, step.after) if blob})

    def version(self, blob: str, name: str) -> Version | None:
        return version_of(self.text_of(blob), name)

    def deeds_of(self, steps: Iterable[FileStep], *, in_full: bool = False) -> Iterator[Deed]:
        """Tells what the steps of one commit do. Nothing can be told of a file that is damaged on either side."""
        before, after = list[Version](), list[Version]()
        for step in steps:
            old, new = self.version(step.before, step.name), self.version(step.after, step.name)
            if (old or not step.before) and (new or not step.after):
                before += filter(None, [old])
                after += filter(None, [new])
        return deeds_between(before, after, in_full=in_full)

    def arrivals_in(self, steps: Sequence[FileStep]) -> Iterator[Deed]:
        """Tells which tables and columns the steps bring, which is quicker than to tell all that they do."""
        self.fetch_texts(steps)
        for step in steps:
            old, new = self.version(step.before, step.name), self.version(step.after, step.name)
            if new:
                yield from arrivals(old.record if old and old.record.table == new.record.table else None, new.record)

    def fetch_namesakes(self, names: Collection[str]) -> None:
        """Fetches every version that a file with one of these names has had, for a git that cannot fetch."""
        self.git.fetch_blobs({step.after for name in names for step in self.main_line[name] if step.after})

    def _during(self, period: FolderPeriod, options: Sequence[str]) -> Iterator[FileStep]:
        if not period.moved_by:
            yield from _log(self.git, [period.folder], *options, period.last)
            return
        yield from _log(self.git, [period.folder], *options, period.last, f"^{period.moved_by}")
        old, new = (
            files_in(self.git, f"{period.moved_by}^", period.origin),
            files_in(self.git, period.moved_by, period.folder),
        )
        old, new = ({posixpath.basename(path): blob for path, blob in side.items()} for side in (old, new))
        moment = self.moment_of(period.moved_by)
        for name in sorted(old.keys() | new.keys()):
            if old.get(name) != new.get(name):
                yield FileStep(name, old.get(name, ""), new.get(name, ""), moment)


def by_name(steps: Iterable[FileStep]) -> FileSteps:
    found: FileSteps = defaultdict(list)
    for step in steps:
        found[step.name].append(step)
    return found


def by_commit(steps: Iterable[FileStep]) -> list[list[FileStep]]:
    found: defaultdict[Moment, list[FileStep]] = defaultdict(list)
    for step in steps:
        found[step.moment].append(step)
    return list(found.values())


def _log(git: Git, folders: Sequence[str], *options: str) -> Iterator[FileStep]:
    return _steps_in(
        git("log", "-z", "--raw", "--no-abbrev", "--no-renames", "--root", _FORMAT, *options, "--", *folders)
    )


def _steps_in(raw: str) -> Iterator[FileStep]:
    """Reads git's raw output. A file that only moves to another subfolder takes no step."""
    parts, commit = iter(raw.split("\0")), FileStep("", "", "")
    steps: dict[tuple[Moment, str], FileStep] = {}
    for part in parts:
        if change := _RAW.fullmatch(part):
            before, *_, after = (blob if blob.strip("0") else "" for blob in change["blobs"].split())
            name = posixpath.basename(next(parts))
            half = steps.get((commit.moment, name), commit)
            steps[commit.moment, name] = commit._replace(
                name=name, before=before or half.before, after=after or half.after
            )
        elif part.strip():
            own, time, message = part.lstrip().split(" ", 2)
            is_revert = bool(_REVERT.search(message))
            is_marked = (f"{TREE_TRAILER}: " in message or OPENING in message) and not is_revert
            commit = FileStep("", "", "", Moment(own, int(time)), is_marked, is_revert)
    return (step for step in steps.values() if step.before != step.after)
