"""A fast, flat reading of LookML, for checking and editing what templates yield."""

import re
from collections.abc import Iterator
from typing import NamedTuple

GAP = r"(?:\s++|\#[^\n]*+)*+"
STRING = r'"(?:[^"\\]++|\\.)*+"'
WORD = r'[^\s:{}\[\],;"\#]++'
RAW_KEY = r"(?:sql|expression)(?:_\w++)?|html"  # their values run to the next ;;
FIELD_KEYS = frozenset({"dimension", "dimension_group", "measure", "filter", "parameter"})

_ITEM = rf"(?:{STRING}|{WORD}){GAP}(?::{GAP}(?:{STRING}|{WORD}){GAP})?"
_STATEMENT = re.compile(
    rf"""{GAP}(?P<all>
        \}} | \Z
      | (?P<raw_key>{RAW_KEY})\s*+:(?P<raw>(?:[^;]++|;(?!;))*+);;
      | (?!(?:{RAW_KEY})\s*:)(?P<key>\w++){GAP}:++{GAP}
        (?: (?:(?P<name>\+?\w++){GAP})?(?P<open>\{{)
          | (?P<value>{STRING} | \[{GAP},?{GAP}(?:{_ITEM}(?:,{GAP}|(?=\])))*+\] | {WORD}(?!\s*:)) )
    )""",
    re.VERBOSE | re.DOTALL,
)
_GAP = re.compile(GAP)
_SWALLOWED = re.compile(
    rf"[\n}}][ \t]*+(?:{'|'.join(sorted(FIELD_KEYS))}|view|explore|join):[ \t]*\+?\w+[ \t]*\{{(?![{{%])"
    r"|[\n;][ \t]*+(?:sql(?:_\w+)?|html):\s"
)


class LookmlSyntaxError(Exception):
    def __init__(self, problem: str, line: int) -> None:
        super().__init__(problem)
        self.line = line


def fault_at(problem: str, text: str, position: int) -> LookmlSyntaxError:
    return LookmlSyntaxError(problem, text.count("\n", 0, position) + 1)


class Statement(NamedTuple):
    """`key: value`, `key: name {`, or a closing brace, whose key is `}`."""

    depth: int
    key: str
    value: str  # as written; a block's name
    opens: bool
    start: int
    end: int


def check_raw(key: str, code: str, text: str, position: int) -> None:
    """A forgotten `;;` is no syntax error to a parser: the next field just becomes part of the SQL."""
    if ":" in code and _SWALLOWED.search(code):
        raise fault_at(f"this {key} has no ;; at its end", text, position)


def outline(text: str) -> Iterator[Statement]:
    opened: list[int] = []
    position = 0
    while match := _STATEMENT.match(text, position):
        start, position = match.span("all")
        whole, raw_key, raw, key, name, opens, value = match.groups()
        if raw_key:
            check_raw(raw_key, raw, text, start)
            yield Statement(len(opened), raw_key, raw, False, start, position)
        elif key:
            yield Statement(len(opened), key, name or value or "", bool(opens), start, position)
            if opens:
                opened.append(start)
        elif whole and opened:
            opened.pop()
            yield Statement(len(opened), "}", "", False, start, position)
        elif whole:
            raise fault_at("this } closes nothing", text, start)
        elif opened:
            raise fault_at("this block is never closed", text, opened[-1])
        else:
            return
    gap = _GAP.match(text, position)
    raise fault_at("this is not `key: value` or a block", text, gap.end() if gap else position)
