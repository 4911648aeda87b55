"""Gives a column its new name in people's SQL. Whatever a query selects keeps the name that it has."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from lookgen.analysis.lineage.binding import Certainty, SourceColumn, result_of
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.tables import own_record
from lookgen.analysis.lineage.tracing import OWN_TABLE
from lookgen.catalog import TableName
from lookgen.lookml.editing import Edit, insertion
from lookgen.renaming.mentions import Mentions
from lookgen.renaming.sql_names import DottedName, NamedSql, is_spelled_out, spelled_like
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trace import ColumnRead, Trace

_CLAUSE = re.compile(r"\b(?:select|where|on|(group|having|qualify|order))\b", re.IGNORECASE)
_STARTS_AN_ITEM = re.compile(r"(?:\bselect|\bdistinct|\bstruct\(|,)\Z", re.IGNORECASE)
_WRAPPING = re.compile(r"(?:(?:\b\w*cast\s*)?\(\s*)+\Z", re.IGNORECASE)
_AFTER_A_CAST = re.compile(
    r"(?:\s*::\s*\w+(?:\s+(?:precision|varying|with(?:out)? time zone))?(?:\([^()]*\)|\[\])*)*", re.I
)
_STACKS_BY_NAME = re.compile(r"\b(?:by\s+name|corresponding)\b", re.IGNORECASE)
_LONGEST_WRAPPING = 200
_BRACKET = re.compile(r"[()]")

_OF_ANOTHER_TABLE = "it may also be another table's column"
_OF_AN_ALIAS = "the query gives the old or the new name to something else"
_NAMES_A_VALUE = "the query makes a value or a member of a struct from that name"
_UNPARSED = "the SQL cannot be parsed"
_NOT_SPELLED = "a constant or a parameter supplies the name"


class _InDoubtError(Exception):
    """The message says why a name may or may not be the column's."""


@dataclass
class ColumnInSql:
    """`state` knows the table as it was, with the column under its old name."""

    state: State
    syntax: SqlSyntax
    table: TableName
    old: str  # in lower case
    new: str
    mentions: Mentions

    def rename_in(self, site: Site) -> None:
        if is_spelled_out(site.snippet.node):
            self._rename_spelled(NamedSql(site, self.state, self.syntax, [self.old]))
        else:
            self._rename_implied(site)

    def _rename_spelled(self, sql: NamedSql) -> None:
        traces, edits = sql.traces(), dict[int, list[Edit]]()
        for name, reads in self._reads_by_name(sql, traces):
            try:
                edits[name.start] = self._edits_of(name, reads, sql, traces)
            except _InDoubtError as reason:
                sql.doubt(self.mentions, name.start, str(reason))
        # An alias that has become needless may yet be what the rest of the query goes by.
        keeping_aliases = {start: [edit for edit in its if edit.text] for start, its in edits.items()}
        sound = next((each for each in (edits, keeping_aliases) if self._keeps_meaning(each, sql, traces)), None)
        for start, its_edits in (sound or edits).items():
            sql.change(self.mentions, start, its_edits)
            if its_edits and sound is None:
                sql.doubt(self.mentions, start, _OF_AN_ALIAS)

    def _keeps_meaning(self, edits: Mapping[int, list[Edit]], sql: NamedSql, traces: Sequence[Trace]) -> bool:
        every = [edit for each in edits.values() for edit in each]
        return not every or self._outline(traces, sql) == self._outline(sql.traces(every), sql)

    def _rename_implied(self, site: Site) -> None:
        """A field with no `sql` reads the column of its own name, and a derived table's index names a column."""
        node = site.snippet.node
        refines_a_generated_field = node.children is not None and own_record(site.view)
        if node.name.lower() != self.old or site.gives_rows or refines_a_generated_field:
            return
        if node.children is None:
            edit = Edit(node.value_start, node.value_start + len(node.value), self.new)
        else:
            edit = insertion(node, f"sql: ${{TABLE}}.{spelled_like(node.name, self.new, self.syntax)} ;;")
        try:
            self.mentions.change(node, node.start, [edit] if self._source_of(_of_own_table(self.old, 1), site) else [])
        except _InDoubtError as reason:
            self.mentions.doubt(node, node.start, str(reason))

    def _reads_by_name(self, sql: NamedSql, traces: Sequence[Trace]) -> Iterator[tuple[DottedName, list[ColumnRead]]]:
        by_line = defaultdict(list)
        for read in dict.fromkeys(read for trace in traces for read in trace.reads):
            if self.old in read.path.split("."):
                by_line[read.line].append(read)
        is_unparsed = any(trace.unparsed for trace in traces)
        for name in sql.names:
            if reads := [read for line in name.lines for read in by_line.pop(line, ())]:
                yield name, reads
            elif is_unparsed and sql.text.startswith("${TABLE}", name.start):
                yield name, [_of_own_table(".".join(part.text for part in name.parts[1:]), name.lines[0])]
            elif is_unparsed and self._may_reach(sql.site):
                sql.doubt(self.mentions, name.start, _UNPARSED)
            elif sql.site.snippet.has_star and _STACKS_BY_NAME.search(sql.code) and self._may_reach(sql.site):
                sql.doubt(self.mentions, name.start, _OF_ANOTHER_TABLE)
        for read in (read for reads in by_line.values() for read in reads if not read.is_optional):
            if any(map(self._may_be_the_column, self.state.binder.sources(read, sql.site))):
                self.mentions.doubt(sql.node, sql.node.start, _NOT_SPELLED)

    def _edits_of(
        self, name: DottedName, reads: list[ColumnRead], sql: NamedSql, traces: Sequence[Trace]
    ) -> list[Edit]:
        sources = [self._source_of(read, sql.site) for read in reads]
        if not any(sources):
            return []
        if not all(sources):  # as in USING (name)
            raise _InDoubtError(_OF_ANOTHER_TABLE)
        is_contested = any(each.line in name.lines and each.path == self.old for t in traces for each in t.contested)
        if any(read.is_optional for read in reads) and (is_contested or _may_mean_an_alias(name, sql)):
            raise _InDoubtError(_OF_AN_ALIAS)
        depth = min(source.path.count(".") for source in sources if source)
        candidates = name.parts[: max(len(name.parts) - depth, 1)]
        part = next((each for each in reversed(candidates) if each.text == self.old), None)
        if part is None:
            raise _InDoubtError(_NOT_SPELLED)
        if part is name.parts[0] and self._would_be_ambiguous(reads, sql.site):
            raise _InDoubtError(f"another table of the query has a column {self.new}")
        edit = sql.respelling(part, self.new)
        if part is not name.parts[-1]:
            return [edit]
        if any(name.lines[-1] in trace.naming for trace in traces):
            raise _InDoubtError(_NAMES_A_VALUE)
        quote = sql.text[part.end] if part.is_quoted else ""
        if any(name.lines[-1] in trace.unaliased for trace in traces):
            end = _end_of_item(name, sql.code)
            return [edit, Edit(end, end, f" AS {quote}{sql.text[part.start : part.end]}{quote}")]
        needless = re.compile(rf" AS {re.escape(f'{quote}{edit.text}{quote}')}(?!\w)").match(sql.text, name.end)
        if needless and _STARTS_AN_ITEM.search(sql.code[: name.start].rstrip()[-10:]):
            return [edit, Edit(name.end, needless.end(), "")]
        return [edit]

    def _source_of(self, read: ColumnRead, site: Site) -> SourceColumn | None:
        """Gives the column if a name means it, and None if it means another."""
        known, stored = self.state.known, [each for each in self.state.binder.sources(read, site) if each.view is None]
        own = [each for each in stored if self._may_be_the_column(each)]
        for each in own:
            if each.certainty is not Certainty.SURE or known.name_of(each.table) != self.table:
                raise _InDoubtError(_UNPARSED if each.certainty is Certainty.UNPARSED else _OF_ANOTHER_TABLE)
        # In a join, a name that one table has is no other's, or the SQL would never have run. In a UNION it is.
        is_stacked = site.snippet.has_star and "union" in site.snippet.words
        ways = {each.through[0] for each in own if each.through}
        for other in (each for each in stored if own and each not in own):
            if is_stacked or known.has(other.table, other.path) or ways.intersection(other.through):
                raise _InDoubtError(_OF_ANOTHER_TABLE)
        return own[0] if own else None

    def _may_be_the_column(self, source: SourceColumn) -> bool:
        if source.view is not None or source.path.partition(".")[0] != self.old:
            return False
        known = self.state.known
        shapes = [found] if (found := known.find(source.table)) else known.candidates(source.table)
        return any(shape.table == self.table for shape in shapes)

    def _may_reach(self, site: Site) -> bool:
        word = self.table.table.lower()
        return word in site.snippet.words or self.state.near.may_reach(site, [word])

    def _would_be_ambiguous(self, reads: Sequence[ColumnRead], site: Site) -> bool:
        binder, renamed = self.state.binder, (read._replace(path=self.new.lower()) for read in reads)
        holders = (holder for read in renamed for tier in binder.holders(read, site)[:1] for holder in tier)
        return self.new.lower() != self.old and any(binder.has(holder, site.model) for holder in holders)

    def _outline(self, traces: Sequence[Trace], sql: NamedSql) -> list[object]:
        """Gives all that a rename must leave as it is: what is read where, and the names of the result."""

        def of(read: ColumnRead) -> object:
            parts = tuple(self.old if part == self.new.lower() else part for part in read.path.split("."))
            name = sql.name_on(read.line)
            return read.line, parts, read.scopes, bool(read.is_optional and name and _may_mean_an_alias(name, sql))

        results = (list(result_of(trace).named) for trace in traces if sql.site.gives_rows)
        return [*results, *((bool(trace.unparsed), Counter(map(of, trace.reads))) for trace in traces)]


def _of_own_table(path: str, line: int) -> ColumnRead:
    return ColumnRead(f"{OWN_TABLE}.{path}", (), True, line)


def _end_of_item(name: DottedName, code: str) -> int:
    """Finds where an alias goes for a selected column, which may be in brackets or be cast."""
    start = max(name.start - _LONGEST_WRAPPING, 0)
    wrapping = _WRAPPING.search(code, start, name.start)
    is_a_member = wrapping and code[: wrapping.start()].lower().endswith("struct")
    end, depth = name.end, wrapping[0].count("(") if wrapping and not is_a_member else 0
    while depth and (bracket := _BRACKET.search(code, end)):
        end, depth = bracket.end(), depth + (1 if bracket[0] == "(" else -1)
    casts = _AFTER_A_CAST.match(code, end)
    return casts.end() if casts else end


def _may_mean_an_alias(name: DottedName, sql: NamedSql) -> bool:
    """After WHERE, warehouses differ on whether a name is the table's column or the query's own."""
    before = sql.code[: name.start]
    return len(name.parts) == 1 and any(_CLAUSE.findall(before)[-1:]) and not before.rstrip().endswith("(")
