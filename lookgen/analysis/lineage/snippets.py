"""The pieces of SQL in LookML, each made fit to parse and traced when it is first asked for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count

from lookgen.analysis.lineage.tracing import (
    AS_COLUMN,
    AS_EXPRESSION,
    AS_QUERY,
    AS_TABLE,
    FIELD,
    FILLER,
    OF_VIEW,
    OWN_TABLE,
    Sql,
    Tracer,
    tracer_for,
)
from lookgen.analysis.resolve.objects import View
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import STATEMENTS, TRIGGER_QUERIES
from lookgen.lookml.references import aliases_in
from lookgen.lookml.tree import Form, Node, Source
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.trace import Trace, Treatment

_FORMS: dict[str, tuple[str, ...]] = {
    "sql_table_name": AS_TABLE,
    **dict.fromkeys((*STATEMENTS, *TRIGGER_QUERIES), AS_QUERY),
}
_FORMS_OF_SQL: dict[str, tuple[str, ...]] = {
    "derived_table": AS_QUERY,
    "derived_analytic_model": AS_QUERY,
    "join": ("SELECT 1 FROM (SELECT 1) AS _ {}",),
}
_SUBSTITUTION = re.compile(r"\$\{\s*(?:(\w+)\.)?([\w.]*)[^{}]*\}|@\{\w+\}")
_OPEN_NAME = re.compile(r"\{\{|\{%-?\s*parameter|@\{|\w\*(?:`|\s|$)")
_PARAMETER = re.compile(r"\{% *parameter +(?:\w+\.)?(\w+) *%\}|\{\{ *(?:\w+\.)?(\w+)\._parameter_value *\}\}")
_WRITES_A_VALUE = re.compile(r"\{%-?\s*date_(?:start|end)\b[^%]*%\}")
_COMPARED_ATTRIBUTE = re.compile(r"([=<>]\s*|\b(?i:in)\s*\(\s*)\{\{\s*_user_attributes[^{}\n]*\}\}(?![\w.])")
_NAMELESS = frozenset({"natural", "columns", "pivot", "unpivot"})
_WHOLE_ROW = re.compile(r"\$\{TABLE\}(?!\.[\w\"`])|\.\*|(?<!count)(?<!COUNT)\(\*|(?i:json|hash|md5)\w*\(\s*\w+\s*\)")
_STAR = re.compile(r"(?<!\()\*\s*(?:$|[,)]|--|/\*|\{|(?:from|except|exclude|replace|rename)\b)|\A\W*from\b", re.I)


@dataclass(eq=False)
class Snippet:
    node: Node
    text: str
    forms: tuple[str, ...]
    tracer: Tracer
    first_line: int
    last_line: int

    @cached_property
    def words(self) -> set[str]:
        return set(words_in(self.text))

    @cached_property
    def has_star(self) -> bool:
        """Whether this SQL may pass on a column that it does not name."""
        return self.forms is AS_TABLE or bool(_STAR.search(self.text))

    @cached_property
    def may_read_every_column(self) -> bool:
        """Whether this SQL may depend on a column that it does not name."""
        has_a_row = bool(_WHOLE_ROW.search(self.text)) or not self.words.isdisjoint(_NAMELESS)
        return has_a_row or (self.has_star and self.forms is not AS_TABLE)

    @property
    def may_name_tables(self) -> bool:
        return self.forms in (AS_TABLE, AS_QUERY) or not self.words.isdisjoint(("from", "join"))

    @cached_property
    def has_open_names(self) -> bool:
        """Whether this SQL may name a table by a wildcard, or by something that Looker fills in."""
        return self.may_name_tables and bool(_OPEN_NAME.search(self.text))

    @cached_property
    def views(self) -> list[str]:
        """The names of the views whose tables this SQL reads."""
        return [match[1] for match in _SUBSTITUTION.finditer(self.text) if match[1] and match[2] == "SQL_TABLE_NAME"]

    @cached_property
    def fields(self) -> list[tuple[str, str]]:
        """The view, if one is given, and the name in each substitution of this SQL."""
        return [(match[1] or "", match[2] or "") for match in _SUBSTITUTION.finditer(self.text)]

    @cached_property
    def qualifiers(self) -> set[str]:
        return set(aliases_in(_SUBSTITUTION.sub(" ", self.text).replace('"', "").replace("`", "").lower()))

    @property
    def sql(self) -> Sql:
        return Sql(_SUBSTITUTION.sub(partial(_stand_in, places=count()), self.text), self.forms)

    @cached_property
    def traces(self) -> list[Trace]:
        """The traces of this SQL, one for each way in which its Liquid may render."""
        return self.tracer.traces(self.sql)

    def line(self, within: int) -> int:
        """Turns a line of the SQL into one of its file. A constant may have brought lines of its own."""
        return min(self.first_line + within - 1, self.last_line)


class Snippets:
    """Makes the snippet of each parameter once, however many views and models have the parameter.

    With no `syntax`, the SQL may be of any dialect.
    """

    def __init__(self, syntax: SqlSyntax | None) -> None:
        self._tracer = tracer_for(syntax)
        self._made: dict[tuple[Node, str], Snippet] = {}

    def of(self, node: Node, within: str, view: View | None = None) -> Snippet:
        """Gives the snippet of a parameter that stands in a block whose key is `within`.

        `view` may have Liquid parameters that choose a part of the SQL.
        """
        forms = _FORMS.get(node.key) or _FORMS_OF_SQL.get(within if node.key == "sql" else "", AS_EXPRESSION)
        return self._make(node, _with_choices(node.value, view) if view else node.value, forms)

    def within(self, block: Block, view: View | None = None) -> Iterator[Snippet]:
        return (self.of(node, block.key, view) for node in block.walk(skip=("join",)) if node.key.startswith("sql"))

    def trace_ahead(self, snippets: Iterable[Snippet]) -> None:
        """Traces, on all cores, SQL that will all be asked for."""
        self._tracer.trace_ahead(each.sql for each in dict.fromkeys(snippets))

    def treatment(self, sql: str, column: str) -> Treatment:
        """Tells what a dimension's SQL does to its column. SQL that does not read it, or not for everyone, hides it."""
        snippet = self.of(Node("sql", sql, Form.RAW, Source("", sql), 0, len(sql), 0), "dimension")
        own = (column.lower(), f"{OWN_TABLE}.{column.lower()}")

        def least(trace: Trace) -> Treatment:
            reads = (each.treated(Treatment.PART) if each.json_path else each for each in trace.values)
            return min((each.treatment for each in reads if each.path in own), default=Treatment.HIDDEN)

        if "_user_attributes" in sql:
            return Treatment.HIDDEN
        return max(map(least, snippet.traces), default=Treatment.HIDDEN)

    def reworded(self, snippet: Snippet, text: str, view: View | None) -> Snippet:
        """Makes a snippet of other SQL, as if that stood in the given snippet's place."""
        return self._make(snippet.node, _with_choices(text, view) if view else text, snippet.forms)

    def of_column(self, node: Node) -> Snippet:
        """Makes a snippet of a name by which LookML itself refers to a column."""
        return self._make(node, node.name, AS_COLUMN)

    def of_table(self, view: View) -> list[Snippet]:
        """Finds the snippets that give a view its rows."""
        if table := view.derived_table or view.analytic_model:
            steps = [node for node in table.walk() if node.key == "sql_step"]
            queries = (node for node in table.parameters.values() if node.key in ("sql", "sql_create"))
            return [self._of_steps(steps)] if steps else [self.of(node, table.key, view) for node in queries]
        if node := view.block.parameters.get("sql_table_name"):
            return [self.of(node, "view")]
        # Looker's reference does not say whose name is the table's where one view extends another, so it may be either.
        defining = (
            node for node in view.block.layers if not node.is_refinement and node.get("extension") != "required"
        )
        named = {node.value: node for node in defining} or {view.name: view.block.node}
        return [] if view.is_open or view.record else [self._make(node, name, AS_TABLE) for name, node in named.items()]

    def _of_steps(self, steps: Sequence[Node]) -> Snippet:
        """Joins a derived table's steps into one script, since a step may read what an earlier one made.

        Each step keeps its lines.
        """
        text = steps[0].value
        for step in steps[1:]:
            gap = step.line_in_value(0) - steps[0].line_in_value(0) - text.count("\n")
            text += "\n" * max(gap, 1) + f";{step.value}"
        return self._make(steps[0], text, AS_QUERY, steps[-1])

    def _make(self, node: Node, text: str, forms: tuple[str, ...], last: Node | None = None) -> Snippet:
        if (node, text) not in self._made:
            first = node.line_in_value(0) if node.form is Form.RAW else node.line
            last_line = node.source.line_at((last or node).end)
            self._made[node, text] = Snippet(node, text, forms, self._tracer, first, last_line)
        return self._made[node, text]


def words_in(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _with_choices(sql: str, view: View) -> str:
    """Rewrites SQL so that the tracer can tell what Looker may fill in.

    Each value that an unquoted parameter offers becomes a branch, since it may be a column's name. What Looker can only
    fill in with a value becomes a literal.
    """

    def branched(use: re.Match[str]) -> str:
        parameter = view.block.blocks.get(("parameter", use[1] or use[2]))
        if parameter is None:
            return use[0]
        if parameter.get("type") != "unquoted":  # it can only be a value
            return "1"
        values = [
            parameter.get("default_value"),
            *(each.get("value") for each in parameter.repeated.get("allowed_value", ())),
        ]
        offered = "".join(
            f"{{% elsif _ %}}{value}" for value in dict.fromkeys(values) if re.fullmatch(r"[\w.]+", value)
        )
        return f"{{% if _ %}}{use[0]}{offered}{{% else %}}{use[0]}{{% endif %}}" if offered else use[0]

    sql = _WRITES_A_VALUE.sub("NULL", sql) if "date_" in sql else sql
    sql = _COMPARED_ATTRIBUTE.sub(r"\1'_user_attributes'", sql) if "_user_attributes" in sql else sql
    return _PARAMETER.sub(branched, sql) if "parameter" in sql else sql


def _stand_in(match: re.Match[str], places: Iterator[int]) -> str:
    view, name, place = match[1], match[2], next(places)
    if name == "SQL_TABLE_NAME" and view:
        return f"{OF_VIEW}.{view}"
    if name in ("TABLE", "SQL_TABLE_NAME"):
        return OWN_TABLE
    return f"{FIELD}{place}" if name and name != "EXTENDED" else FILLER
