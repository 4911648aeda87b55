"""Gives a table or a schema its new name in people's SQL, and in the constants that spell it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.snippets import words_in
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.tables import is_pattern
from lookgen.analysis.lineage.tracing import OF_VIEW
from lookgen.analysis.resolve.constants import constants_in
from lookgen.analysis.resolve.sources import MANIFESTS
from lookgen.catalog import TableName
from lookgen.lookml.editing import Edit, insertion
from lookgen.lookml.tree import Node
from lookgen.renaming.mentions import Mentions, peoples_files
from lookgen.renaming.moves import Move
from lookgen.renaming.sql_names import DottedName, NamedSql, NamePart, is_spelled_out, spelled_like
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trace import EVERY_COLUMN, Parts, Trace

_BEFORE_A_TABLE = re.compile(r"\b(?:from|join)\Z", re.IGNORECASE)
_NOT_SPELLED = "Liquid or a constant supplies a part of the name"


@dataclass
class TablesInSql:
    """`state` knows the tables by their old names. `words` are the names to look for, in lower case."""

    state: State
    syntax: SqlSyntax
    move: Move
    words: frozenset[str]
    mentions: Mentions
    _needing: defaultdict[str, set[Node]] = field(default_factory=lambda: defaultdict(set))  # by constant

    def rename_in(self, site: Site) -> None:
        if is_spelled_out(site.snippet.node):
            self._rename_spelled(NamedSql(site, self.state, self.syntax, self.words))
        else:
            self._rename_implied(site)

    def _rename_spelled(self, sql: NamedSql) -> None:
        traces, edits = sql.traces(), dict[int, list[Edit]]()
        for name, written in self._tables_in(sql, traces):
            found = self._edits_of(name, written, sql)
            sql.change(self.mentions, name.start if name else 0, found)
            if name:
                edits[name.start] = found
        every = [edit for each in edits.values() for edit in each]
        if every and [len(each.tables) for each in sql.traces(every)] != [len(each.tables) for each in traces]:
            for start in edits:
                sql.doubt(self.mentions, start, "a step of the query has the new name")
        else:
            self._rename_qualifiers(sql, traces, edits)

    def rename_in_constants(self, by_generated_views: Sequence[str]) -> None:
        """A constant changes only if all its uses need that. `by_generated_views` are those that moved views use."""
        sources, uses = self.state.project.sources, defaultdict(set)
        for path in peoples_files(self.state.project) if self._needing or by_generated_views else ():
            for name, position in constants_in(sources.files[path]):
                uses[name].add((path, position))
        for constant in (node for node in sources.nodes(MANIFESTS[0]) if node.key == "constant"):
            name, nodes = constant.value, self._needing[constant.value]
            is_only_for_that = all(
                any(node.path == path and node.start <= position < node.end for node in nodes)
                for path, position in uses[name]
            )
            edits = [edit for value in constant.each("value") for edit in self._edits_in_constant(value)]
            if edits and is_only_for_that and (nodes or name in by_generated_views):
                self.mentions.add(constant, *edits)
            elif edits and (nodes or name in by_generated_views):
                self.mentions.doubt(constant, constant.start, f"constant {name} is also used for something else")

    def _rename_implied(self, site: Site) -> None:
        """A view with no `sql_table_name` reads the table of its own name."""
        node = site.snippet.node
        if site.gives_rows and (table := self._moving((node.name,))):
            new = self.move.of(table)
            parts = new[1:] if new.schema != table.schema else new[2:]
            name = ".".join(spelled_like(node.name, part, self.syntax) for part in parts)
            self.mentions.add(node, insertion(node, f"sql_table_name: {name} ;;"))

    def _tables_in(self, sql: NamedSql, traces: Sequence[Trace]) -> Iterator[tuple[DottedName | None, Parts]]:
        """Yields each table that the SQL names, with where it does so."""
        for written, line in dict.fromkeys(each for trace in traces for each in trace.tables):
            if (name := sql.name_on(line)) or self._moving(written):
                yield name, written
        for name in sql.names if any(trace.unparsed for trace in traces) else ():
            written = tuple(part.text for part in name.parts)
            if written[1:] and (not name.start or _BEFORE_A_TABLE.search(sql.code[: name.start].rstrip()[-10:])):
                yield name, written
            elif sql.site.snippet.may_name_tables and self._moving(written):
                sql.doubt(self.mentions, name.start, "the SQL cannot be parsed")

    def _moving(self, written: Parts) -> TableName | None:
        """Gives the table that a name means, if that is one which moves."""
        if written[0] == OF_VIEW or len(written) > len(self.move.old):
            return None
        table = self.state.known.name_of(written)
        return table if table.schema and self.move.covers(table) else None

    def _edits_of(self, name: DottedName | None, written: Parts, sql: NamedSql) -> list[Edit]:
        position = name.start if name else 0
        if (table := self._moving(written)) is None:
            known = self.state.known
            if not known.find(written) and any(self.move.covers(each.table) for each in known.candidates(written)):
                sql.doubt(self.mentions, position, "several tables have that name")
            return []
        moved, parts, edits = self.move.of(table), name.parts if name else [], list[Edit]()
        changed = [depth for depth in (3, 2, 1) if table[-depth] != moved[-depth]]
        if name and changed and changed[0] > len(written):
            edits += self._qualifying(name, moved[-changed[0] : -len(written)], sql)
        for depth in (depth for depth in changed if depth <= len(written)):
            if part := _spelling(table[-depth], parts[::-1][depth - 1 : depth], sql):
                edits.append(sql.respelling(part, moved[-depth]))
            elif is_pattern(written[-depth]) or not self._wants_a_constant(sql, table[-depth]):
                sql.doubt(self.mentions, position, _NOT_SPELLED)
        return edits

    def _qualifying(self, name: DottedName, outer: Sequence[str], sql: NamedSql) -> list[Edit]:
        """A name that left its schema or its catalog to the connection now has to give it."""
        written = sql.text[name.parts[-1].start : name.parts[-1].end]
        return [Edit(name.start, name.start, "".join(f"{spelled_like(written, each, self.syntax)}." for each in outer))]

    def _rename_qualifiers(self, sql: NamedSql, traces: Sequence[Trace], tables: dict[int, list[Edit]]) -> None:
        """A table that has no alias stands before its columns under its own name, as in `orders.amount`."""
        others = [name for name in sql.names if name.start not in tables]
        for name in (name for name in others if len(name.parts) > 2):
            if self._moving(written := tuple(part.text for part in name.parts[:-1])):
                sql.change(
                    self.mentions, name.start, self._edits_of(name._replace(parts=name.parts[:-1]), written, sql)
                )
        old, new = self.move.old.table.lower(), self.move.new.table.lower()
        if old == new:
            return
        uses = [name for name in others if name.parts[0].text == old]
        qualifiers = [name for name in uses if sql.code[name.parts[0].end :].lstrip('"` \n').startswith(".")]
        unaliased = {line for trace in traces for line in trace.unaliased}
        namesakes = [
            name
            for name in sql.names
            if name.start in tables and name.lines[-1] in unaliased and name.parts[-1].text == old
        ]
        renamed = [name for name in namesakes if tables[name.start]]
        whole_rows = {read.line for trace in traces for read in trace.reads if read.path == EVERY_COLUMN}
        is_read_whole = any(name.lines[0] in whole_rows for name in uses if name not in qualifiers)
        has_other_meanings = bool(qualifiers) and (qualifiers != uses or renamed != namesakes)
        if renamed and (has_other_meanings or is_read_whole or new in words_in(sql.code)):
            for name in renamed:  # so the query goes on knowing the table by its old name
                last = name.parts[-1]
                alias = spelled_like(sql.text[last.start : last.end], self.move.old.table, self.syntax)
                sql.change(self.mentions, name.end, [Edit(name.end, name.end, f" AS {alias}")])
        elif renamed or (qualifiers == uses and not namesakes and self._is_read_through_a_view(sql.site)):
            for name in qualifiers:
                sql.change(self.mentions, name.start, [sql.respelling(name.parts[0], self.move.new.table)])

    def _is_read_through_a_view(self, site: Site) -> bool:
        """Whether `${view.SQL_TABLE_NAME}` brings the table, and with it the table's name, into a query."""
        binder = self.state.binder
        for view in filter(None, (binder.view(name, site.model) for name in site.snippet.views)):
            snippets = () if view.derived_table else binder.snippets.of_table(view)
            tables = (written for snippet in snippets for trace in snippet.traces for written, _ in trace.tables)
            if site.gives_rows and any(map(self._moving, tables)):
                return True
        return False

    def _wants_a_constant(self, sql: NamedSql, word: str) -> bool:
        values = self.state.project.sources.constants(sql.node.path)
        names = [name for name, _ in constants_in(sql.text) if _word(word).search(values.get(name, ""))]
        for name in names:
            self._needing[name].add(sql.node)
        return bool(names)

    def _edits_in_constant(self, value: Node) -> Iterator[Edit]:
        for old, new in zip(*self.move, strict=True):
            for found in _word(old).finditer(value.source.text, value.value_start, value.end) if old != new else ():
                yield Edit(*found.span(), new.lower() if found[0].islower() and not old.islower() else new)


def _spelling(word: str, parts: Sequence[NamePart], sql: NamedSql) -> NamePart | None:
    """Finds the part that spells a word: in its own place, or else as all that a branch of Liquid says."""
    in_branches = (
        name.parts[0]
        for name in sql.names
        if sql.text[: name.start].rstrip().endswith("%}") and sql.text[name.parts[0].end :].lstrip().startswith("{%")
    )
    return next((part for part in (*parts, *in_branches) if part.text == word.lower()), None)


def _word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w{{-]){re.escape(name)}(?![\w-])", re.IGNORECASE)
