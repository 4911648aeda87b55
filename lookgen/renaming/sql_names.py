"""Finds where some SQL spells a name, so that what the lineage says of that name can be tied to its place."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from lookgen.analysis.lineage.sites import Site, sites_in
from lookgen.analysis.lineage.snippets import words_in
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.tracing import ONLY_IN
from lookgen.analysis.resolve.constants import filled
from lookgen.lookml.editing import Edit, edited
from lookgen.lookml.tree import Form, Node
from lookgen.renaming.mentions import Mentions, peoples_files
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.tokens import Sort, Token, blanked, is_reserved, masked, tokens_of
from lookgen.warehouse.trace import Trace

_PART = re.compile(r'"(?:[^"]|"")+"|`[^`]+`|[\w$]+')
_DOTTED = re.compile(rf"(?:{_PART.pattern})(?:\s*\.\s*(?:{_PART.pattern}))*")


class NamePart(NamedTuple):
    text: str  # in lower case, and without its quotes
    start: int  # within the quotes, if it has any
    end: int
    is_quoted: bool


class DottedName(NamedTuple):
    parts: list[NamePart]
    start: int
    end: int
    lines: range  # that it has to itself, in the SQL as it is traced


class NamedSql:
    """The lineage knows the line of each name that it binds. So each name of interest is traced on a line of its own.

    Positions are from the start of the SQL.
    """

    def __init__(self, site: Site, state: State, syntax: SqlSyntax, words: Collection[str]) -> None:
        self.site, self.node, self._state, self._syntax = site, site.snippet.node, state, syntax
        self.text = self.node.source.text[self.node.value_start : self.node.end - len(";;")].rstrip()
        self._constants = state.project.sources.constants(self.node.path)
        prose = [token for token in tokens_of(self.text, syntax) if token.sort in (Sort.COMMENT, Sort.STRING)]
        self._in_one_mode = [token for token in prose if ONLY_IN.match(token.text)]
        self.code = masked(blanked(self.text, list(map(_without_its_sql, prose))), blank_tags=True)
        self._breaks: list[Edit] = []
        self.names = list(self._names_with(words))
        self._by_line = {line: name for name in self.names for line in name.lines}

    def traces(self, edits: Sequence[Edit] = ()) -> list[Trace]:
        """Traces it as it is, or as some edits would leave it. Every name stays on its line."""
        text = edited(self.text, [*self._breaks, *edits])
        return self._state.snippets.reworded(self.site.snippet, self._filled(text), self.site.view).traces

    def name_on(self, line: int) -> DottedName | None:
        return self._by_line.get(line)

    def respelling(self, part: NamePart, name: str) -> Edit:
        """Gives a part of a name other text, in the quotes and the letter case that it has."""
        written = self.text[part.start : part.end]
        if not part.is_quoted:
            return Edit(part.start, part.end, spelled_like(written, name, self._syntax))
        styled = _in_the_case_of(written, name)
        is_the_same = self._syntax.fold(styled) == self._syntax.fold(name)
        return Edit(part.start, part.end, self._syntax.escape(styled if is_the_same and name.islower() else name))

    def change(self, mentions: Mentions, position: int, edits: Iterable[Edit]) -> None:
        mentions.change(self.node, self.node.value_start + position, self.in_file(edits))

    def doubt(self, mentions: Mentions, position: int, reason: str) -> None:
        mentions.doubt(self.node, self.node.value_start + position, reason)

    def in_file(self, edits: Iterable[Edit]) -> list[Edit]:
        shift = self.node.value_start
        return [Edit(start + shift, end + shift, text) for start, end, text in edits]

    def _names_with(self, words: Collection[str]) -> Iterator[DottedName]:
        line, position = 1, 0
        for found in _DOTTED.finditer(self.code):
            parts = [each for part in _PART.finditer(self.code, *found.span()) for each in self._parts_of(part)]
            if any(part.text in words for part in parts):
                start, end = found.span()
                can_break = not any(token.start <= start < token.end for token in self._in_one_mode)
                before, after = can_break and start > 0, can_break
                self._breaks += (Edit(at, at, "\n") for at, breaks in ((start, before), (end, after)) if breaks)
                first = line + self._filled(self.text[position:start]).count("\n") + before
                last = first + self._filled(self.text[start:end]).count("\n")
                line, position = last + after, end
                yield DottedName(parts, start, end, range(first, last + 1))

    def _parts_of(self, part: re.Match[str]) -> Iterator[NamePart]:
        start, end = part.span()
        if part[0][0] == "`":  # BigQuery takes a whole path in one pair
            pieces = re.compile(r"[^.]+").finditer(self.code, start + 1, end - 1)
            yield from (NamePart(each[0].lower(), *each.span(), True) for each in pieces)
        elif part[0][0] == '"':
            yield NamePart(part[0][1:-1].replace('""', '"').lower(), start + 1, end - 1, True)
        else:
            yield NamePart(part[0].lower(), start, end, False)

    def _filled(self, text: str) -> str:
        return filled(text, self._constants, is_quoted=False)


def spelled_like(written: str, name: str, syntax: SqlSyntax) -> str:
    """Writes a name in the letter case of one that has no quotes, or else in quotes if it needs them."""
    if not (name.isascii() and name.isidentifier() and syntax.reads_bare(name)) or is_reserved(name, syntax):
        return syntax.quote(name)
    styled = _in_the_case_of(written, name)
    return styled if syntax.fold(syntax.unquoted(styled)) == syntax.fold(name) else name


def _in_the_case_of(written: str, name: str) -> str:
    return name.lower() if written.islower() else name.upper() if written.isupper() else name


def sites_naming(state: State, names: Sequence[str]) -> Iterator[Site]:
    """Yields people's SQL that may have one of the names, once for each view and model that it serves."""
    project, words = state.project, {word for name in names for word in words_in(name)[:1]}
    paths = peoples_files(project)
    editable = set(paths)
    for site in sites_in(project, [path for path in paths if path not in project.sources.dashboards], state.snippets):
        if site.snippet.node.path in editable and not (words and words.isdisjoint(site.snippet.words)):
            for step in _steps_of(site, state):
                yield from step.in_each_model


def is_spelled_out(node: Node) -> bool:
    """Whether a snippet is SQL, and not a name by which LookML itself means a column or a table."""
    return node.form is Form.RAW


def _steps_of(site: Site, state: State) -> list[Site]:
    table = site.view.derived_table if site.view and site.snippet.node.key == "sql_step" else None
    steps = [node for node in table.walk() if node.key == "sql_step"] if table else []
    return [replace(site, snippet=state.snippets.of(node, "derived_table")) for node in steps] or [site]


def _without_its_sql(token: Token) -> Token:
    """Looker runs what follows `-- if prod --`, so only that opening is prose."""
    found = ONLY_IN.match(token.text)
    return token._replace(text=token.text[: found.start(2)]) if found else token
