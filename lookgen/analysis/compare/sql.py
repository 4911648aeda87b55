"""Tells whether two pieces of SQL differ in more than their layout. Where that is in doubt, they do."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from lookgen.lookml.tree import Node
from lookgen.warehouse.syntax import KEYWORDS, SqlSyntax

# Reserved words only: any other may name a table, whose letter case matters in some warehouses.
_CLAUSES = KEYWORDS | {
    *("select", "where", "group", "order", "by", "having", "limit", "asc", "desc", "with", "exists", "interval"),
    *("join", "left", "right", "inner", "outer", "full", "cross", "lateral", "on", "using"),
    *("union", "intersect", "except", "all", "over", "partition", "rows", "range", "current_date", "current_timestamp"),
}
_TOKEN = re.compile(
    r"""(?P<blank>\s+)
      | (?P<comment>--[^\n]*+\n?|/\*(?![+!]).*?\*/)
      | \$\{\s*TABLE\s*\}\.(?P<column>\w++(?![{$])|"(?>(?:[^"\\]|"")+)"|`[^`\\]++`)
      | \$\{\s*(?P<field>[\w.:]++)\s*\}
      | (?P<doubt>'''|\"\"\"|\$\w*\$|'[^']*?\\'|"[^"]*?\\"|/\*|\{%-?\s*raw|\{\{(?!.*?\}\})|\{%(?!.*?%\}))
      | (?P<quoted>"[^"]*+"|`[^`]*+`)
      | '(?>(?:\{\{[^{}]*+\}\}|\{%[^%]*+%\}|[^'])*)' | \{\{.*?\}\} | \{%.*?%\} | (?:\#|//)[^\n]*+\n?
      | (?P<word>\w++)(?P<call>(?=\s*\())? | . """,
    re.VERBOSE | re.DOTALL,
)
# Looker acts on these, even in a comment.
_LIVE_COMMENT = re.compile(r"\{[{%]|\$\{|\A--\s*if\s+(?:prod|dev)\s*--", re.IGNORECASE)
_EQUALITY = re.compile(r"\$\{[\w.]+\}=\$\{[\w.]+\}")
_NAME = r'[\w-]+|"[\w .-]+"|`[\w .-]+`'
_TABLE_NAME = re.compile(rf"(?:{_NAME})(?:\.(?:{_NAME}))*")
_OPERATORS = "+-*/%=<>!|&^~"


def meaning_of(sql: str, syntax: SqlSyntax | None) -> str:
    """The same for SQL that differs only in spacing, comments and the case of keywords.

    With the warehouse's `syntax`, also for two spellings of one name.
    """
    parts: list[str] = []
    has_gap = False
    for token in _TOKEN.finditer(sql):
        if token["doubt"]:  # warehouses differ on where such a string ends
            return "".join(parts) + " " * has_gap + sql[token.start() :]
        if _is_layout(token):
            has_gap = True
            continue
        text = _spelled(token, parts[-1] if parts else "", syntax)
        if has_gap and parts and _gap_matters(parts[-1][-1], text[0]):
            parts.append(" ")
        parts.append(text)
        has_gap = False
    return _in_order("".join(parts).rstrip())


def first_difference(old: str, new: str) -> tuple[int, int] | None:
    """Where in each the two begin to differ in more than layout."""
    for before, after in zip_longest(_words(old), _words(new)):
        if not (before and after and before[1] == after[1]):
            return before[0] if before else len(old), after[0] if after else len(new)
    return None


def _words(sql: str) -> Iterator[tuple[int, str]]:
    previous = ""
    for token in _TOKEN.finditer(sql):
        if not _is_layout(token):
            previous = _spelled(token, previous, None)
            yield token.start(), previous


def _is_layout(token: re.Match[str]) -> bool:
    return bool(token["blank"] or (token["comment"] and not _LIVE_COMMENT.search(token[0])))


def ends_in_a_comment(sql: Node) -> bool:
    """Looker pastes a field's SQL, right up to the ;;, into a line of its own SQL. Such a comment takes the rest."""
    if "--" not in sql.value:
        return False
    *_, last = _TOKEN.finditer(sql.value)
    last_line = sql.source.text[sql.value_start : sql.end].removesuffix(";;").rpartition("\n")[2]
    return last[0].startswith("--") and bool(last_line.strip())


def table_meaning(sql: str, syntax: SqlSyntax | None) -> str:
    """Of a table's name, where the warehouse's `syntax` tells what quotes and letter case do."""
    if syntax is None or not _TABLE_NAME.fullmatch(sql):
        return meaning_of(sql, syntax)
    parts = (part.strip('"`') if part[0] in '"`' else syntax.unquoted(part) for part in re.findall(_NAME, sql))
    return ".".join(map(syntax.fold, parts))


def _in_order(condition: str) -> str:
    """A join's usual condition says the same either way round."""
    equalities = condition.split(" and ")
    if not all(map(_EQUALITY.fullmatch, equalities)):
        return condition
    return " and ".join(sorted("=".join(sorted(each.split("="))) for each in equalities))


def inputs_of(sql: str, syntax: SqlSyntax | None) -> set[str]:
    """The columns and fields that it reads."""
    return {_spelled(token, "", syntax) for token in _TOKEN.finditer(sql) if token["column"] or token["field"]}


def _spelled(token: re.Match[str], previous: str, syntax: SqlSyntax | None) -> str:
    if column := token["column"]:
        return f"${{TABLE}}.{_column(column, syntax)}"
    if token["field"]:
        return f"${{{token['field']}}}"
    if token["quoted"] and syntax and token[0][0] == syntax.quote_mark:
        name = token[0][1:-1]
        needs_no_quotes = previous == "." and name.isidentifier() and syntax.unquoted(name) == name
        return name if needs_no_quotes else syntax.fold(token[0])
    is_keyword = token["word"] and (token[0].lower() in _CLAUSES or token["call"] is not None)
    return token[0].lower() if is_keyword and previous not in (".", ":") else token[0]


def _column(name: str, syntax: SqlSyntax | None) -> str:
    if syntax:
        return '"' + syntax.fold_column(name[1:-1] if name[0] in '"`' else syntax.unquoted(name)) + '"'
    # Wherever backticks quote, a column's letter case does not matter.
    return name.strip("`").lower() if name[0] != '"' and name.strip("`").isidentifier() else name


def _gap_matters(before: str, after: str) -> bool:
    if before in "(,)" or after in "(,)":
        return False
    # Beside what Looker fills in, a minus may join a name, or start a comment.
    return (before in _OPERATORS) == (after in _OPERATORS) or before + after in ("}-", "-{")
