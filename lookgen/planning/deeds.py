"""The identity of a change to the generated files, whether a plan, a pull request or a commit makes it.

It rests on the warehouse's names alone, so it is the same on another night, in other company and in another folder.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from lookgen.catalog import TableName
from lookgen.errors import LookgenError
from lookgen.lookml.parser import LookmlSyntaxError, parse
from lookgen.lookml.spelling import short_hash
from lookgen.lookml.tree import Node
from lookgen.planning.plan import Plan
from lookgen.plumbing.text import one_line
from lookgen.stored.record import ColumnRecord, ExploreRecord, Record, ViewRecord, read_record, split_record

DIGEST_LENGTH = 8


class FileSubject(NamedTuple):
    """What a generated file is about, whatever the file is called."""

    table: TableName
    is_explore: bool


class Version(NamedTuple):
    """A generated file, as it is on one side of a change."""

    record: Record
    text: str


@dataclass(frozen=True)
class Deed:
    """One thing that arrives or goes: a table, a column, a column's type, a statement or a comment."""

    record: Record  # of the file that has it
    view: str
    arrives: bool = True
    column: str = ""
    type: str = ""
    lines: tuple[str, ...] = ()  # the blocks that a statement is in, and then itself, each as it is written
    is_block: bool = False
    is_implied: bool = False  # it only comes or goes with its table, its column or its block

    @cached_property
    def digest(self) -> str:
        table, is_explore = self.subject
        identity = (str(table).lower(), is_explore, self.column.lower(), self.type, self.lines, self.arrives)
        return short_hash(repr(identity), DIGEST_LENGTH)

    @property
    def subject(self) -> FileSubject:
        return subject_of(self.record)

    @property
    def is_whole(self) -> bool:
        """Whether this deed is of a table or a column itself, and not of something that is said of one."""
        return not (self.lines or self.type)

    @property
    def is_comment(self) -> bool:
        return bool(self.lines) and self.lines[-1].startswith("#")

    @property
    def column_record(self) -> ColumnRecord | None:
        columns = (each for view in _views_in(self.record) for each in view.columns)
        return next((each for each in columns if each.column == self.column), None)


def subject_of(record: Record) -> FileSubject:
    return FileSubject(record.table, isinstance(record, ExploreRecord))


def version_of(text: str, name: str) -> Version | None:
    """Reads the text of a file of that name, or gives None if the file is not lookgen's, or is damaged."""
    with suppress(LookgenError):
        return Version(read_record(text, name), text)
    return None


def deeds_between(before: Iterable[Version], after: Iterable[Version], *, in_full: bool = False) -> Iterator[Deed]:
    """Tells what going from some files to others does.

    The statements of a file that comes or goes as a whole are left out, unless it is asked `in_full`.
    """
    old, new = ({subject_of(each.record): each for each in side} for side in (before, after))
    for subject in dict.fromkeys([*old, *new]):
        was, now = old.get(subject), new.get(subject)
        with_statements = in_full or bool(was and now)
        had, has = (_contents(each, with_statements) if each else {} for each in (was, now))
        yield from _only_in(had, has, arrives=False)
        yield from _only_in(has, had, arrives=True)


def planned_deeds(plan: Plan, paths: Iterable[str], *, in_full: bool = False) -> Iterator[Deed]:
    """Tells what a plan does in the given files, one table at a time."""
    project, by_subject = plan.project, dict[FileSubject, tuple[list[str], list[str]]]()
    for path in paths:
        if path in project.records:
            by_subject.setdefault(subject_of(project.records[path]), ([], []))[0].append(path)
        if path in plan.writes:
            by_subject.setdefault(subject_of(plan.writes[path].record), ([], []))[1].append(path)
    for old, new in by_subject.values():
        before = [Version(project.records[path], project.files[path]) for path in old]
        after = [Version(plan.writes[path].record, plan.writes[path].text) for path in new]
        yield from deeds_between(before, after, in_full=in_full)


def paths_by_subject(plan: Plan) -> dict[FileSubject, str]:
    """Gives for each subject the file that a plan writes, or else the one that it deletes or writes over."""
    records = plan.project.records
    old = {subject_of(records[path]): path for path in (*plan.deletes, *plan.writes) if path in records}
    return old | {subject_of(file.record): path for path, file in plan.writes.items()}


def arrivals(before: Record | None, after: Record) -> Iterator[Deed]:
    """Tells which table and columns are new in a file, from its records alone."""
    had, has = (_contents(Version(each, ""), with_statements=False) if each else {} for each in (before, after))
    return (each for each in _only_in(has, had, arrives=True) if each.is_whole)


def main_deeds(deeds: Iterable[Deed]) -> Iterator[Deed]:
    return (each for each in deeds if not each.is_implied)


# Where something stands in a file: its column in lower case, its type, and its lines.
_Place = tuple[str, str, tuple[str, ...]]
_TABLE: _Place = ("", "", ())


def _only_in(these: dict[_Place, Deed], those: dict[_Place, Deed], *, arrives: bool) -> Iterator[Deed]:
    for place, deed in these.items():
        if place not in those:
            is_implied = any(holder in these and holder not in those for holder in _holders_of(place))
            yield replace(deed, arrives=arrives, is_implied=is_implied)


def _holders_of(place: _Place) -> set[_Place]:
    column, _, lines = place
    return {_TABLE, (column, "", ()), (column, "", lines[:-1]), ("", "", lines[:1])} - {place}


def _contents(version: Version, with_statements: bool) -> dict[_Place, Deed]:
    record = version.record
    found = [Deed(record, record.view)]
    for view in _views_in(record):
        for column in view.columns:
            found.append(Deed(record, view.view, column=column.column))
            found.append(Deed(record, view.view, column=column.column, type=column.type))
    if with_statements:
        found += _statements(version)
    return {(each.column.lower(), each.type, each.lines): each for each in found}


def _statements(version: Version) -> Iterator[Deed]:
    record, body = version.record, split_record(version.text)[0]
    columns = {
        (view.view, name): each.column
        for view in _views_in(record)
        for each in view.columns
        for name in (each.name, *each.fields)
    }
    for line in body.split("\n"):
        if line.lstrip().startswith("#"):
            yield Deed(record, record.view, lines=(line.strip(),))
    with suppress(LookmlSyntaxError):  # such a file holds the merge in any case
        for nodes in _within(parse(body), ()):
            view = str(nodes[0].value) if nodes[0].children is not None else record.view
            column = columns.get((view, str(nodes[1].value)), "") if nodes[1:] else ""
            yield Deed(
                record, view, column=column, lines=tuple(map(_line, nodes)), is_block=nodes[-1].children is not None
            )


def _views_in(record: Record) -> tuple[ViewRecord, ...]:
    return record.all_views if isinstance(record, ViewRecord) else ()


def _within(nodes: Sequence[Node], outer: tuple[Node, ...]) -> Iterator[tuple[Node, ...]]:
    for node in nodes:
        yield (own := (*outer, node))
        yield from _within(node.children or (), own)


def _line(node: Node) -> str:
    is_block = node.children is not None
    return f"{node.key}: {node.value}" if is_block else one_line(node.source.text[node.start : node.end])
