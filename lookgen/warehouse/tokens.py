"""Cuts SQL into tokens with sqlglot, and keeps whole what Looker fills in: `${...}`, `@{...}` and Liquid."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from lookgen.warehouse.syntax import KEYWORDS, SqlSyntax

if TYPE_CHECKING:
    from sqlglot.tokens import Tokenizer

_PIECE_START = re.compile(r"\$\{[\w\s.:]*+\}|@\{\w++\}|\{[{%]")
_CLOSERS = {"{{": "}}", "{%": "%}"}
_BETWEEN_TOKENS = re.compile(r"/\*.*?\*/|\S[^\r\n]*+", re.DOTALL)
_SEEMS_TO_ESCAPE = re.compile(r"""(?<!')\\'|\\'(?![\s,)])|\\"|(?<!')'''(?!')|\"\"\"""")
_ENDS_DIFFERENTLY = re.compile(r"""\\['"`]|'''|\"\"\"|\A\$""")
ALWAYS_RESERVED = (*KEYWORDS, "order", "group", "user", "table", "column", "limit", "desc", "asc", "default", "to")
LINE_COMMENTS = ("--", "#", "//")


class Sort(Enum):
    WORD = auto()  # a keyword, or a name without quotes
    QUOTED = auto()  # a name in quotes; where the dialect is not known, it may be a string
    STRING = auto()
    NUMBER = auto()
    MARK = auto()
    COMMENT = auto()
    SUBSTITUTION = auto()  # one ${...}
    OPAQUE = auto()  # Liquid, a constant, or a word that has a piece of Looker's in it
    UNREAD = auto()  # all that follows a quote or a comment which is never closed


class Token(NamedTuple):
    sort: Sort
    text: str  # as it is written
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def word(self) -> str:
        """A word in lower case, or a mark. It is empty for any other token."""
        return self.text.lower() if self.sort in (Sort.WORD, Sort.MARK) else ""

    @property
    def is_disputed(self) -> bool:
        """Whether warehouses differ on where it ends, or on whether it is a comment."""
        if self.sort is Sort.COMMENT:
            return not self.text.startswith(("--", "/*")) or (self.text[0] == "/" and "/*" in self.text[2:])
        return self.sort in (Sort.STRING, Sort.QUOTED) and bool(_ENDS_DIFFERENTLY.search(self.text))


class SqlNames(NamedTuple):
    """The names in some SQL, without their quotes."""

    bare: set[str]  # with no dot on either side
    qualifiers: set[str]  # which a dot follows


def pieces(sql: str) -> Iterator[tuple[int, int]]:
    """Yields where each substitution, constant and Liquid tag starts and ends. Looker finds them in strings too."""
    last = {opener: sql.rfind(closer) for opener, closer in _CLOSERS.items()}
    position = 0
    while found := _PIECE_START.search(sql, position):
        position = found.end()
        if found[0] not in last:
            yield found.span()
        elif last[found[0]] >= position:
            position = sql.index(_CLOSERS[found[0]], position) + 2
            yield found.start(), position


def masked(sql: str, *, blank_tags: bool = False) -> str:
    """Puts a word of the same length in place of each substitution, constant and Liquid tag.

    With `blank_tags`, a tag that prints nothing becomes blanks.
    """
    parts: list[str] = []
    position = 0
    for start, end in pieces(sql):
        is_blank = blank_tags and sql.startswith("{%", start) and not is_printing(sql[start:end])
        parts += (sql[position:start], (" " if is_blank else "z") * (end - start))
        position = end
    return "".join([*parts, sql[position:]]).replace("{#", "[#")  # sqlglot would take that for Jinja's comment


def tag_name(piece: str) -> str:
    """Gives the first word of a `{% ... %}`, and nothing for any other piece."""
    return next(iter(piece[2:-2].strip("-").split()), "") if piece.startswith("{%") else ""


def is_printing(piece: str) -> bool:
    return tag_name(piece) in ("", "parameter", "date_start", "date_end", "table_date_range", "table_date_range_last")


def tokens_of(sql: str, syntax: SqlSyntax | None = None) -> Sequence[Token]:
    """Splits all of the text but its blanks into tokens. With no `syntax` it takes the likeliest reading."""
    return _tokens(sql, syntax.grammar if syntax else "")


def code_of(sql: str, syntax: SqlSyntax | None = None) -> list[Token]:
    """Lists the tokens of some SQL, other than its comments."""
    return [token for token in tokens_of(sql, syntax) if token.sort is not Sort.COMMENT]


def without_comments(sql: str, syntax: SqlSyntax | None = None) -> str:
    """Blanks the comments of some SQL. With no `syntax`, one that may be an operator stays."""
    if not any(opener in sql for opener in (*LINE_COMMENTS, "/*")):
        return sql
    comments = (token for token in tokens_of(sql, syntax) if token.sort is Sort.COMMENT)
    return blanked(sql, [token for token in comments if syntax or not token.is_disputed])


def blanked(sql: str, unwanted: Sequence[Token]) -> str:
    """Blanks some tokens of the SQL, which are given in order. Lines and positions stay."""
    parts: list[str] = []
    position = 0
    for token in unwanted:
        parts += (sql[position : token.start], re.sub(r"[^\n]", " ", token.text))
        position = token.end
    return "".join([*parts, sql[position:]])


def names_in(sql: str, syntax: SqlSyntax | None = None) -> SqlNames:
    """Finds the bare names and the qualifiers in some SQL.

    Keywords count as bare names, and functions do not. Any word in text that cannot be read counts as both.
    """
    found, code = SqlNames(set(), set()), code_of(sql, syntax)
    marks = ["", *(token.word for token in code), ""]
    for token, before, after in zip(code, marks, marks[2:], strict=False):
        if token.sort in (Sort.WORD, Sort.QUOTED) and before != "." and after != "(":
            (found.qualifiers if after == "." else found.bare).add(token.text.strip('"`'))
        elif token.sort in (Sort.OPAQUE, Sort.UNREAD) and before != ".":
            words = re.findall(r"\w+", _without_pieces(token.text))
            found.bare.update(words)
            found.qualifiers.update(words)
    return found


def conjuncts(condition: str) -> list[str]:
    """Splits a condition at each AND, at any depth of brackets."""
    starts, ends, open_betweens = [0], [], 0
    for token in code_of(condition) if "and" in condition.lower() else ():
        if token.word == "and" and not open_betweens:
            ends.append(token.start)
            starts.append(token.end)
        else:
            open_betweens += (token.word == "between") - (token.word == "and")
    return [condition[start:end] for start, end in zip(starts, [*ends, len(condition)], strict=True)]


def calls_in(sql: str, syntax: SqlSyntax | None = None) -> set[str]:
    """Gives the words that a bracket follows, in lower case."""
    code = code_of(sql, syntax)
    return {token.word for token, after in pairwise(code) if after.word == "("}


def _without_pieces(text: str) -> str:
    return blanked(text, [Token(Sort.OPAQUE, text[start:end], start) for start, end in pieces(text)])


@lru_cache(maxsize=32)
def _tokens(sql: str, grammar: str) -> Sequence[Token]:
    plain = masked(sql)
    seems_to_escape = bool(_SEEMS_TO_ESCAPE.search(plain))
    for escapes in (False,) if grammar else (seems_to_escape, not seems_to_escape):
        found = list(_read(sql, plain, _tokenizer(grammar, escapes)(dialect=grammar or None)))
        if not found or found[-1].sort is not Sort.UNREAD:
            break
    return found


def _read(sql: str, plain: str, tokenizer: "Tokenizer") -> Iterator[Token]:
    from sqlglot.errors import TokenError

    try:
        found, is_whole = tokenizer.tokenize(plain), True
    except TokenError:
        found, is_whole = tokenizer.tokens, False
    position = 0
    for each in found:
        start, end = max(each.start, position), each.end + 1  # sqlglot makes three tokens of 1L
        if start < end:
            yield from _comments(sql, plain, position, start)
            yield Token(_sort(each.token_type.name, sql[start:end], plain[start:end]), sql[start:end], start)
            position = end
    if is_whole:
        yield from _comments(sql, plain, position, len(sql))
    else:
        yield Token(Sort.UNREAD, rest := sql[position:].lstrip(), len(sql) - len(rest))


def _comments(sql: str, plain: str, start: int, end: int) -> Iterator[Token]:
    """Finds the comments between two tokens. sqlglot does not say where they are, but nothing else lies there."""
    for found in _BETWEEN_TOKENS.finditer(plain, start, end):
        yield Token(Sort.COMMENT, sql[found.start() : found.end()], found.start())


def _sort(name: str, text: str, plain: str) -> Sort:
    if name.endswith("IDENTIFIER"):
        return Sort.QUOTED
    if name.endswith("STRING") and not plain[0].isdigit():
        return Sort.STRING
    if text != plain:
        is_one = text.startswith("${") and next(pieces(text), None) == (0, len(text))
        return Sort.SUBSTITUTION if is_one else Sort.OPAQUE
    return Sort.NUMBER if text[0].isdigit() else Sort.WORD if text[0].isalpha() or text[0] == "_" else Sort.MARK


@cache
def _tokenizer(grammar: str, escapes: bool) -> "type[Tokenizer]":
    """Makes the dialect's tokenizer, less its keywords, with which it would join words, or make a command a string."""
    from sqlglot import Dialect

    base = Dialect.get_or_raise(grammar or None).tokenizer_class
    operators = {text: kind for text, kind in base.KEYWORDS.items() if not re.search(r"[\w{}]|/\*", text)}
    settings: dict[str, Any] = {"KEYWORDS": operators, "COMMANDS": set()}
    if not grammar:
        postgres = Dialect.get_or_raise("postgres").tokenizer_class
        settings |= {
            "KEYWORDS": operators | dict.fromkeys(("#>", "#>>", "#-"), base.SINGLE_TOKENS["#"]),
            "COMMENTS": [*LINE_COMMENTS, ("/*", "*/")],
            "NESTED_COMMENTS": False,
            "IDENTIFIERS": ["`", '"'],
            "IDENTIFIER_ESCAPES": ["\\"] * escapes,
            "QUOTES": ["'", "'''"] if escapes else ["'"],
            "STRING_ESCAPES": ["'", "\\"] if escapes else ["'"],
            **{key: getattr(postgres, key) for key in dir(postgres) if key.startswith("HEREDOC_")},
            **{key: getattr(postgres, key) for key in ("SINGLE_TOKENS", "VAR_SINGLE_TOKENS")},
        }
    return type("Words", (base,), settings)


def is_reserved(word: str, syntax: SqlSyntax) -> bool:
    """Whether a name has to be in quotes, because it is a word of the dialect."""
    from sqlglot import Dialect

    dialect = Dialect.get_or_raise(syntax.grammar)
    kind = dialect.tokenizer_class.KEYWORDS.get(word.upper())
    is_keyword = kind is not None and kind not in dialect.parser_class.ID_VAR_TOKENS
    return is_keyword or word.lower() in {*dialect.generator_class.RESERVED_KEYWORDS, *ALWAYS_RESERVED}
