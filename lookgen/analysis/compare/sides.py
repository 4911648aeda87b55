"""The two projects, and what all their models' comparisons share."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from lookgen.analysis.resolve.model import Name
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.catalog import TableName
from lookgen.findings import Finding
from lookgen.plumbing.forking import on_all_cores
from lookgen.result.changes import Change
from lookgen.warehouse.syntax import SqlSyntax

Found = TypeVar("Found")


class _Outcome(NamedTuple, Generic[Found]):
    """All that comparing one name has shown."""

    found: list[Found]
    is_readable: bool


class Sides:
    """An earlier and a later state of a project, with the files and the names in which they differ."""

    def __init__(self, old: ResolvedProject, new: ResolvedProject, syntax: SqlSyntax | None) -> None:
        self.old, self.new, self.syntax = old, new, syntax
        paths = (path for path in {*old.sources.files, *new.sources.files} if not new.sources.is_same(path))
        # By each file that differs.
        self.declared = {path: old.sources.declares(path) | new.sources.declares(path) for path in sorted(paths)}
        self.touched: defaultdict[Name, list[str]] = defaultdict(list)  # the same, by name
        for path, names in self.declared.items():
            for name in names:
                self.touched[name].append(path)
        # New generated views, which need no parse.
        self.unread = {name for path in new.sources.stock for _, name in self.declared[path]}
        self.compared: dict[tuple[View, View], list[Change]] = {}

    def fault(self, path: str) -> Finding | None:
        """Tells why a file cannot be read, before or after, if it cannot."""
        return None if path in self.new.sources.stock else self.new.sources.fault(path) or self.old.sources.fault(path)

    def compare_each(self, names: Iterable[Name], compare: Callable[[Name], list[Found]]) -> list[Found]:
        """Compares each name, but skips those of a file that cannot be read, which would all seem to come or go."""

        def outcome(name: Name) -> _Outcome[Found]:
            paths = self.touched.get(name, ())
            is_readable = not any(map(self.fault, paths))
            found = compare(name) if is_readable else []
            self.compared.clear()
            for path in self._ending_with.get(name, ()):
                self.new.release(path)
            return _Outcome(found, is_readable)

        names = sorted(names)
        # Other processes take only views that owe nothing to another file.
        to_read = (name for name in names if name[1] not in self.unread)
        apart = [name for name in to_read if (paths := self.touched.get(name)) and all(map(self.is_left_alone, paths))]
        outcomes = dict(zip(apart, on_all_cores(outcome, apart), strict=True))
        for name, made in outcomes.items():
            for side in (self.old, self.new) if made.is_readable else ():
                side.sources.legible.update(self.touched[name])
        return [found for name in names for found in (outcomes.get(name) or outcome(name)).found]

    def is_left_alone(self, path: str) -> bool:
        return all(side.is_left_alone(path) for side in (self.old, self.new) if path in side.sources.files)

    @cached_property
    def _ending_with(self) -> dict[Name, list[str]]:
        """Gives, by name, the files that can be released once that name has been compared."""
        found = defaultdict(list)
        for path, names in self.declared.items():
            if names:
                found[max(names)].append(path)
        return found

    @cached_property
    def views_have_moved(self) -> bool:
        return self.old.sources.plain_paths != self.new.sources.plain_paths

    @cached_property
    def new_names(self) -> dict[tuple[TableName, str], str]:
        return {(each.table, each.array): name for name, each in self.new.sources.generated_views.items()}
