"""The one parser of LookML. It takes what people really write, and says where a fault began."""

import re
from bisect import bisect
from collections.abc import Iterator
from functools import cache, lru_cache

from lookgen.lookml.tree import Form, Node, Source
from lookgen.lookml.vocabulary import FIELD_KEYS, RAW_KEY

MAX_DEPTH = 50

_GAP = r"\s*+(?>(?:\#[^\n]*+\s*+)*)"
_STRING = r'"[^"\\]*+(?>(?:\\.[^"\\]*+)*)"'
_LETTER = r'[^\s:{}\[\],;"\#]'
_WORD = rf"{_LETTER}++(?>(?:(?<=@)\{{\w+\}}{_LETTER}*+)*)"
_SCALAR = rf"(?:{_STRING}|(?:-\s+)?{_WORD})"
_ITEM = rf"{_SCALAR}{_GAP}(?::{_GAP}{_SCALAR}{_GAP})?"
_STATEMENT = re.compile(
    rf"""{_GAP}(?:
        (?P<close>\}})
      | (?P<raw_key>{RAW_KEY})\s*+:\s*+(?:(?P<raw>[^;]*+(?>(?:;(?!;)[^;]*+)*));;)?
      | (?P<key>\w++){_GAP}:++{_GAP}
        (?: (?P<string>{_STRING})
          | (?P<name>{_WORD})?{_GAP}(?P<open>\{{):*+
          | (?P<word>{_WORD})(?!\s*+:)
          | (?P<list>\[(?>(?:{_GAP},)*){_GAP}(?>(?:{_ITEM}(?:(?>(?:,{_GAP})+)|(?=\])))*)\]) )
      | (?P<end>\Z)
      | (?P<fault>.) )""",
    re.VERBOSE | re.DOTALL,
)
_NEXT_ITEM = re.compile(rf"(?>(?:{_GAP},)*){_GAP}(?:({_SCALAR}){_GAP}:{_GAP})?({_SCALAR})", re.DOTALL)
_OPEN_STRING = re.compile(
    rf'\w++{_GAP}:{_GAP}(?:\[(?>(?:{_GAP}(?:{_SCALAR}|[,:]))*){_GAP})?"',
    re.DOTALL,
)
_BLANKS, _COLONS, _NAME = re.compile(r"\s+"), re.compile(":+"), re.compile(rf"{_LETTER}{{1,1000}}")
_COMMENTS = re.compile(r"(?>(?:\#[^\n]*+\s*+)+)")
# A forgotten ;; breaks no grammar: the next field just becomes part of the SQL.
_SWALLOWED = re.compile(
    rf"[\n}}][ \t]*+(?:{'|'.join(sorted(FIELD_KEYS))}|view|explore|join):[ \t]*\+?\w+[ \t]*\{{(?![{{%])"
    r"|[\n;][ \t]*+(?:sql(?:_\w+)?|html):\s"
)
_WORD_FORM, _STRING_FORM, _RAW_FORM, _LIST_FORM, _BLOCK_FORM = Form  # an enum's members are slow to look up


class LookmlSyntaxError(Exception):
    def __init__(self, problem: str, line: int) -> None:
        super().__init__(problem)
        self.line = line


def parse(text: str, path: str = "") -> list[Node]:
    """Gives the statements of a file of LookML, or raises LookmlSyntaxError."""
    source = Source(path, text)
    top: list[Node] = []
    siblings = top
    opened: list[tuple[Node, list[Node]]] = []
    for match in _STATEMENT.finditer(text):
        kind, end = match.lastgroup, match.end()
        if kind == "word":
            word = match[kind]
            siblings.append(Node(match["key"], word, _WORD_FORM, source, match.start("key"), end, end - len(word)))
        elif kind == "open":
            if len(opened) == MAX_DEPTH:
                raise LookmlSyntaxError(f"blocks are nested more than {MAX_DEPTH} deep", source.line_at(end))
            children: list[Node] = []
            block = Node(match["key"], match["name"] or "", _BLOCK_FORM, source, match.start("key"), end, end, children)
            siblings.append(block)
            opened.append((block, siblings))
            siblings = children
        elif kind == "close" and opened:
            block, siblings = opened.pop()
            block.end = end
        elif kind == "raw" and not (":" in (raw := match[kind]) and _SWALLOWED.search(raw)):
            start = match.start("raw_key")
            siblings.append(Node(match["raw_key"], raw.rstrip(), _RAW_FORM, source, start, end, match.start(kind)))
        elif kind == "string":
            start = match.start("key")
            siblings.append(
                Node(match["key"], match[kind][1:-1], _STRING_FORM, source, start, end, match.start(kind) + 1)
            )
        elif kind == "list":
            at = match.start(kind)
            items = [
                Node(key, value, form, source, at + first, at + last, at + value_start)
                for key, value, form, first, last, value_start in _items(match[kind])
            ]
            siblings.append(Node(match["key"], "", _LIST_FORM, source, match.start("key"), end, at + 1, None, items))
        elif kind != "end" or opened:
            raise _fault(match, source, top, opened[-1][0] if opened else None)
    return top


@lru_cache(maxsize=64)
def _items(listed: str) -> list[tuple[str, str, Form, int, int, int]]:
    """Parses the items of a list, with their places in it.

    Most lists are timeframes, and the same as an earlier one.
    """
    found, end = [], 1
    while match := _NEXT_ITEM.match(listed, end):
        key, value = match.groups("")
        start, end = match.start(1 if key else 2), match.end()
        if value[0] == '"':
            found.append((key.strip('"'), value[1:-1], _STRING_FORM, start, end, match.start(2) + 1))
        else:
            word = "".join(value.split()) if value[0] == "-" else value
            found.append((key.strip('"'), word, _WORD_FORM, start, end, match.start(2)))
    return found


def _fault(match: re.Match[str], source: Source, so_far: list[Node], block: Node | None) -> LookmlSyntaxError:
    position = match.start(match.lastgroup or 0)
    if string := next(_runaway_strings(so_far), None):
        problem, position = "this string is never closed", string.start
    elif match["raw_key"]:
        problem, position = f"this {match['raw_key']} has no ;; at its end", match.start("raw_key")
    elif match["close"]:
        problem = "this } closes nothing"
    elif match["fault"] is None and block:
        problem, position = "this block is never closed", block.start
    elif match["fault"] == ";":
        problem = "this ; is out of place; only SQL and HTML end, with ;;"
    elif match["fault"] == '"' or _OPEN_STRING.match(source.text, position):
        problem = "this string is never closed"
    else:
        problem = "this is not `key: value`, a list or a block"
    return LookmlSyntaxError(problem, source.line_at(position))


def _runaway_strings(nodes: list[Node]) -> Iterator[Node]:
    """Yields the strings that run over lines to end where another should begin, as after a lost quote."""
    for node in nodes:
        if node.form is Form.STRING and "\n" in node.value and node.value.rstrip().endswith(":"):
            yield node
        yield from _runaway_strings(list(node.children or ()))


def is_word(text: str) -> bool:
    """Whether the text can be written as a value without quotes."""
    return text.isidentifier() or bool(re.fullmatch(_WORD, text))


def may_declare(text: str, key: str) -> Iterator[str]:
    """Finds what follows each `key:` that may be a statement, with no parse, in text that need not even be valid.

    It may give too much and never too little, so it serves only to tell which files are worth parsing.
    """
    comment_ends: list[int] = []

    def past_gap(position: int) -> int:
        """Skips blanks and comments. The comments are scanned once, however many keys stand in them."""
        position = _end_of(_BLANKS, text, position)
        if not text.startswith("#", position):
            return position
        comment_ends.extend(() if comment_ends else (run.end() for run in _COMMENTS.finditer(text)))
        return comment_ends[bisect(comment_ends, position)]

    seen, is_comment = 0, False
    for match in re.finditer(rf"{key}(?<!\w{key})(?=\s*+[:#])", text):
        _, is_new_line, passed = text[seen : match.start()].rpartition("\n")
        if is_new_line or not seen:
            is_comment = passed.lstrip().startswith("#")
        seen, is_comment = match.start(), is_comment and '"' not in passed and ";" not in passed
        if not is_comment and text.startswith(":", colon := past_gap(match.end())):
            start = past_gap(_end_of(_COLONS, text, colon))
            yield text[start : _end_of(_NAME, text, start)]


def may_declare_any(text: str, keys: tuple[str, ...]) -> bool:
    """Whether the text may have a statement with one of the keys. One rough pass rules most files out."""
    return bool(_colon_after(keys).search(text))


@cache
def _colon_after(keys: tuple[str, ...]) -> re.Pattern[str]:
    """Makes a pattern for a colon after one of the keys, or after a blank, which may hide one.

    Most colons are passed over by the letters before them, at one glance.
    """
    ending = "".join(f"[{''.join(letters)}]" for letters in zip(*(key[-4:] for key in keys), strict=True))
    return re.compile(rf":(?:(?<=\s:)|(?<={ending}:)(?:{'|'.join(f'(?<={key}:)' for key in keys)}))")


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
