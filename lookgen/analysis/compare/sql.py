"""Tells whether two pieces of SQL are the same. Where that is in doubt, they are not."""

import re
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import accumulate, zip_longest

from lookgen.lookml.liquid import has_liquid
from lookgen.lookml.tree import Node
from lookgen.warehouse.shapes import SqlShape, shape_of, takes_a_trailing_comma
from lookgen.warehouse.syntax import KEYWORDS, TYPES_AND_UNITS, SqlSyntax
from lookgen.warehouse.tokens import LINE_COMMENTS, Sort, Token, masked, pieces, tag_name, tokens_of, without_comments

# Reserved words only: any other may name a table, whose letter case matters in some warehouses.
_RESERVED = KEYWORDS | {
    *("select", "where", "group", "order", "by", "having", "limit", "asc", "desc", "with", "exists", "interval"),
    *("join", "left", "right", "inner", "outer", "full", "cross", "lateral", "on", "using"),
    *("union", "intersect", "except", "all", "over", "partition", "rows", "range", "current_date", "current_timestamp"),
}
# A bracket after any other word is part of that word's syntax.
_BEFORE_AN_EXPRESSION = {
    "select",
    "where",
    "and",
    "or",
    "not",
    "case",
    "when",
    "then",
    "else",
    "on",
    "having",
    "by",
    "distinct",
}
_INPUT = re.compile(
    r"""\$\{\s*+TABLE\s*+\}\.(?P<column>\w++(?![{$@])|"(?>(?:[^"\\{]|"")+)"|`[^`\\{]++`)
      | \$\{\s*+(?P<field>[\w.:]++)\s*+\}""",
    re.VERBOSE,
)
# Looker or the warehouse acts on these, even in a comment.
_LIVE_COMMENT = re.compile(r"\{[{%]|[$@]\{|\A--\s*+if\s++(?:prod|dev)\s*+--|\A/\*[+!]", re.IGNORECASE)
_ALL_RAW = re.compile(r"\{% raw %\}(.*)\{% endraw %\}", re.DOTALL)
_SHOWS_NAMES = re.compile(r"\b(?:to_json|unpivot|json_object)", re.IGNORECASE)
_EQUALITY = re.compile(r"\$\{[\w.]+\}=\$\{[\w.]+\}")
_NAME = r'[\w-]++|"[\w .-]++"|`[\w .-]++`'
_TABLE_NAME = re.compile(rf"(?:{_NAME})(?:\.(?:{_NAME}))*")
_OPERATORS = "+-*/%=<>!|&^~"


def meaning_of(sql: str, syntax: SqlSyntax | None) -> str:
    """Gives a text that is the same for SQL that differs only in ways that change nothing.

    Those are layout, comments, letter case that is ignored, and optional words or brackets. With the warehouse's
    `syntax`, it is also the same for two spellings of one name.
    """
    if whole := _INPUT.fullmatch(sql.strip()):
        return _input(whole, syntax)
    if (wrapped := _ALL_RAW.fullmatch(sql.strip())) and not has_liquid(wrapped[1]):  # as SQL Runner writes a query
        sql = wrapped[1]
    tags = {tag_name(sql[start:end]) for start, end in pieces(sql)}
    if tags & {"raw", "capture"} or _has_an_open_tag(sql):  # what these hold need not be SQL
        return sql.strip()
    code = _code(sql, syntax)
    may_parse = not tags & {"else", "elsif", "when"} and _may_be_parsed(code, syntax)
    shape = shape_of(sql, syntax) if may_parse else None
    spelled = _Speller(code, shape, syntax, keeps_names=bool(_SHOWS_NAMES.search(sql))).spellings()
    if shape is None or any(token.sort in (Sort.OPAQUE, Sort.COMMENT) for token in code):
        return _joined(code, spelled)  # Liquid may print anything, so every bracket counts
    for place in _optional(code, shape, syntax):
        spelled[place] = ""
    text = _joined(code, spelled)
    if not shape.has_brackets and _INPUT.fullmatch(text):
        return text
    if not shape.has_brackets and all(map(_EQUALITY.fullmatch, equalities := text.split(" and "))):
        # A join's usual condition says the same either way round.
        return " and ".join(sorted("=".join(sorted(each.split("="))) for each in equalities))
    return f"{text} #{blake2b(shape.nesting.encode(errors='replace'), digest_size=16).hexdigest()}"


def table_meaning(sql: str, syntax: SqlSyntax | None) -> str:
    """Gives the meaning of a table's name. The warehouse's `syntax` tells what quotes and letter case do."""
    if "--" in sql or not _TABLE_NAME.fullmatch(sql):
        name = without_comments(sql, syntax).strip()
        is_a_name = (
            "--" not in name and _TABLE_NAME.fullmatch(name) and len(_code(sql, syntax)) == len(_code(name, syntax))
        )
        return table_meaning(name, syntax) if is_a_name else meaning_of(f"SELECT * FROM {sql}", syntax)
    if syntax is None:
        return sql
    parts = (part.strip('"`') if part[0] in '"`' else syntax.unquoted(part) for part in re.findall(_NAME, sql))
    return ".".join(map(syntax.fold, parts))


def inputs_of(sql: str, syntax: SqlSyntax | None) -> set[str]:
    """Gives the columns of `${TABLE}` and the fields that the SQL reads, each as its meaning."""
    return {_input(found, syntax) for found in _INPUT.finditer(without_comments(sql, syntax))} if "${" in sql else set()


def spellings_of(sql: str, syntax: SqlSyntax | None) -> list[tuple[int, str]]:
    """Lists each token that is more than layout, after where it starts. Words are in lower case."""
    return [(token.start, token.word or token.text) for token in _code(sql, syntax)]


def first_difference(old: str, new: str) -> tuple[int, int] | None:
    """Finds where in each of two pieces of SQL they begin to differ in more than layout and letter case."""
    if any(_INPUT.fullmatch(sql) or _has_an_open_tag(sql) for sql in (old, new)):
        return None
    for before, after in zip_longest(spellings_of(old, None), spellings_of(new, None)):
        if not (before and after and before[1] == after[1]):
            return before[0] if before else len(old), after[0] if after else len(new)
    return None


def closes_on_its_line(sql: Node) -> bool:
    """Whether the ;; is on the SQL's last line, and that line may have a comment."""
    last_line = sql.source.text[sql.value_start : sql.end].removesuffix(";;").rpartition("\n")[2]
    return bool(last_line.strip()) and any(opener in sql.value.rpartition("\n")[2] for opener in LINE_COMMENTS)


def ends_in_a_comment(sql: Node, syntax: SqlSyntax | None) -> bool:
    """Whether a comment runs up to the ;;. Looker pastes a field's SQL into a line, and the comment takes the rest."""
    if _INPUT.fullmatch(sql.value) or not closes_on_its_line(sql):
        return False
    last = tokens_of(sql.value, syntax)[-1]
    return last.sort is Sort.COMMENT and last.text.startswith(LINE_COMMENTS)


def _has_an_open_tag(sql: str) -> bool:
    return has_liquid(masked(sql))


def _code(sql: str, syntax: SqlSyntax | None) -> list[Token]:
    """Lists the tokens that count. From one that warehouses would end in different places, the rest stays as it is."""
    trims = "{%-" in sql or "{{-" in sql  # which may take the line break that ends a comment
    code: list[Token] = []
    for token in tokens_of(sql, syntax):
        is_comment, is_disputed = token.sort is Sort.COMMENT, syntax is None and token.is_disputed
        may_go_on = is_comment and token.text.startswith(LINE_COMMENTS) and "/*" not in token.text
        if (is_disputed and not (may_go_on and _has_paired_quotes(token))) or _has_half_a_block(token):
            return [*code, Token(Sort.UNREAD, sql[token.start :].rstrip(), token.start)]
        if not is_comment or is_disputed or trims or _LIVE_COMMENT.search(token.text):
            code.append(token)
    return code


def _has_paired_quotes(token: Token) -> bool:
    return not any(token.text.count(quote) % 2 for quote in "'\"`")


def _has_half_a_block(token: Token) -> bool:
    """Whether Liquid may leave out one end of a string or of a /* comment */."""
    if "{%" not in token.text or token.sort is Sort.OPAQUE or token.text.startswith(LINE_COMMENTS):
        return False
    depth = 0
    for tag in (tag_name(token.text[start:end]) for start, end in pieces(token.text)):
        depth += (tag in ("if", "unless", "case", "for", "comment")) - (
            tag.startswith("end") and "condition" not in tag
        )
        if depth < (tag in ("else", "elsif", "when")):
            return True
    return depth != 0


def _may_be_parsed(code: Sequence[Token], syntax: SqlSyntax | None) -> bool:
    """Whether the parser would see the same tokens. It also lets some brackets stay open."""
    depths = [0, *accumulate((token.word == "(") - (token.word == ")") for token in code)]
    in_doubt = any(token.sort is Sort.UNREAD or (syntax is None and token.is_disputed) for token in code)
    return not in_doubt and min(depths) == depths[-1] == 0


class _Speller:
    """Writes each token in one way, as far as its letter case and its quotes make no difference."""

    def __init__(
        self, code: Sequence[Token], shape: SqlShape | None, syntax: SqlSyntax | None, keeps_names: bool
    ) -> None:
        self._code, self._shape, self._syntax = code, shape, syntax
        self._keeps_names = keeps_names  # since the query makes values of them

    def spellings(self) -> list[str]:
        found: list[str] = []
        code, in_a_path = self._code, False
        marks = ["", *(token.word for token in code), ""]
        for place, token in enumerate(code):
            before, after = marks[place], marks[place + 2]
            in_a_path = before == ":" or (in_a_path and bool({token.word, before} & {".", "[", "]"}))
            if token.sort is Sort.SUBSTITUTION:
                found.append("".join(token.text.split()))
            elif token.sort is Sort.COMMENT:
                found.append(f"{token.text}\n")
            elif token.sort not in (Sort.WORD, Sort.QUOTED) or (in_a_path and before in (":", ".")):
                found.append("<>" if token.word == "!=" else token.text)
            elif found[-2:] == ["${TABLE}", "."] and _INPUT.fullmatch(f"${{TABLE}}.{token.text}"):
                found.append(_column(token.text, self._syntax))
            else:
                found.append(self._name(token, before, after))
        return found

    def _name(self, token: Token, before: str, after: str) -> str:
        shape = self._shape
        is_keyword = "." not in (before, after) and token.word in _RESERVED
        if is_keyword or (token.word and after == "(" and before != "." and not (shape and token.start in shape.names)):
            return token.word
        if shape and token.start not in shape.names:  # a type, a unit or a lesser keyword
            return token.text if "." in (before, after) or token.sort is Sort.QUOTED else token.word
        if self._keeps_names:
            return token.text
        if shape and token.start in shape.columns:
            return self._folded(token, before, is_column=True)
        if (shape and token.start in shape.tables) or before != ".":
            is_type = shape is None and before in ("::", "as") and token.word in TYPES_AND_UNITS
            return token.word if is_type else self._folded(token, before, is_column=False)
        name, syntax = token.text[1:-1], self._syntax
        needs_no_quotes = syntax and token.text[0] == syntax.quote_mark and syntax.unquoted(name) == name
        return name if needs_no_quotes and name.isidentifier() else token.text  # a member of JSON keeps its case

    def _folded(self, token: Token, before: str, *, is_column: bool) -> str:
        syntax = self._syntax
        if syntax is None:
            return token.word if is_column and token.word else token.text
        fold = syntax.fold_column if is_column else syntax.fold
        if token.sort is Sort.WORD:
            return fold(syntax.unquoted(token.text))
        name = fold(token.text[1:-1])
        needs_no_quotes = before == "." and name.isidentifier() and name.lower() not in _RESERVED
        return name if needs_no_quotes and token.text[0] == syntax.quote_mark else token.text[0] + name + token.text[-1]


def _optional(code: Sequence[Token], shape: SqlShape, syntax: SqlSyntax | None) -> Iterator[int]:
    """Yields the places of the tokens that say nothing which the shape does not."""
    words = ["", "", *(token.word for token in code), ""]
    are_grouping: list[bool] = []
    for place, token in enumerate(code):
        earlier, before, word, after = words[place : place + 4]
        if word == "(":
            follows_a_mark = place == 0 or code[place - 1].sort is Sort.MARK
            are_grouping.append(
                follows_a_mark or (before in _BEFORE_AN_EXPRESSION and (earlier, before) != ("distinct", "on"))
            )
        if (
            (word == "(" and are_grouping[-1])
            or (word == ")" and are_grouping.pop())
            or (word == "as" and place + 1 < len(code) and code[place + 1].start in shape.aliases)
            or (word == "," and after == "from" and before != "," and takes_a_trailing_comma(syntax))
            or (word == "inner" and after == "join")
            or (word == "outer" and after == "join" and before in ("left", "right", "full"))
            or (word == "asc" and token.start not in shape.names)
        ):
            yield place


def _joined(code: Sequence[Token], spelled: Sequence[str]) -> str:
    parts: list[str] = []
    last: Token | None = None
    for token, text in zip(code, spelled, strict=True):
        if text:
            parts += (" " * bool(last and _is_apart(last, token)), text)
            last = token
    return "".join(parts)


def _is_apart(before: Token, after: Token) -> bool:
    """Whether the meaning has a blank between two tokens: always, never, or where the SQL has one and that may tell."""
    has_gap, marks = before.end < after.start, (before.sort is Sort.MARK, after.sort is Sort.MARK)
    if {before.word, after.word} & {"(", ")", ",", "[", "]", "::"}:
        return False
    if before.word in _RESERVED or after.word in _RESERVED:
        return not any(marks)
    if all(marks):
        return has_gap and not (after.word in "+-" and before.word in ("=", "<", ">", "<=", ">=", "<>", "*", "/", "+"))
    if any(marks) and (before if marks[0] else after).text[0] in _OPERATORS:
        # Beside Liquid, a minus may join a name, or start a comment.
        return has_gap and Sort.OPAQUE in (before.sort, after.sort) and "-" in (before.word, after.word)
    return has_gap


def _input(found: re.Match[str], syntax: SqlSyntax | None) -> str:
    return f"${{TABLE}}.{_column(found['column'], syntax)}" if found["column"] else f"${{{found['field']}}}"


def _column(name: str, syntax: SqlSyntax | None) -> str:
    if syntax:
        return '"' + syntax.fold_column(name[1:-1] if name[0] in '"`' else syntax.unquoted(name)) + '"'
    # Wherever backticks quote, a column's letter case does not matter.
    return name.strip("`").lower() if name[0] != '"' and name.strip("`").isidentifier() else name
