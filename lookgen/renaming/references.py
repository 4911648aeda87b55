"""Finds where people's LookML spells each reference, and what lint has found that it means."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from lookgen.analysis.lint.faults import FollowedReference, LintReport
from lookgen.analysis.lint.project import lint_files
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.resolve.sources import MANIFESTS
from lookgen.lookml.parser import parse
from lookgen.lookml.references import Reference, Wants, reference, references_in
from lookgen.lookml.tree import Node
from lookgen.renaming.mentions import peoples_files

_NAMING_ONE_FIELD = ("suggest_dimension", "increment_key")


class WrittenReference(NamedTuple):
    reference: Reference
    statement: Node  # the view, explore or test that it is in
    start: int  # of its view's name, or else of its own
    end: int


class References:
    """The references in the hand-written files that have one of some words."""

    def __init__(self, project: ResolvedProject, words: Collection[str]) -> None:
        self._project, sources = project, project.sources
        own = (path for path in peoples_files(project) if path not in MANIFESTS)
        self.paths = [path for path in sources.mentioning(words, own) if not sources.fault(path)]

    @cached_property
    def statements(self) -> list[Node]:
        """The files' statements with no constant filled in, so that each position in a value is the file's own."""
        sources = self._project.sources
        lookml = (path for path in self.paths if path not in sources.dashboards)
        return [node for path in lookml for node in parse(sources.files[path], path)]

    def __iter__(self) -> Iterator[WrittenReference]:
        for statement in self.statements:
            for node in statement.walk():
                own = [reference(node.value, Wants.LISTED, node)] if node.key in _NAMING_ONE_FIELD else []
                for found in own or (references_in(node) if node.children is None else ()):
                    start = node.value_start + found.position if found.node is node else found.node.start
                    written = re.compile(rf"(?<!\w){re.escape(str(found).removesuffix('*'))}(?!\w)")
                    if place := written.search(node.source.text, start, found.node.end):
                        yield WrittenReference(found, statement, *place.span())

    def meanings(self, node: Node, text: str) -> list[FollowedReference]:
        """Gives what a reference means in each view and model that has it. A line that is overridden means nothing."""
        return self._followed.get((node.path, node.start, text), [])

    @cached_property
    def _followed(self) -> dict[tuple[str, int, str], list[FollowedReference]]:
        found, project = defaultdict(list), self._project
        paths = [path for path in self.paths if path not in project.sources.dashboards]
        for each in lint_files(project, paths, report=LintReport(followed=[], searches_left=0)).followed or ():
            node = each.reference.node
            found[node.path, node.start, str(each.reference)].append(each)
        return found
