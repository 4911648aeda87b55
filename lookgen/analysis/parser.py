"""Parses LookML with lkml, mending the ways in which it hangs, crashes or drops text."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from lkml import tokens
from lkml.parser import Parser

from lookgen.analysis.node import Node
from lookgen.lookml.outline import GAP, RAW_KEY, STRING, WORD, LookmlSyntaxError, check_raw

MAX_DEPTH = 50

_VALUE = rf"(?P<string>{STRING})|(?P<word>(?:-\s+)?{WORD})|(?P<mark>[:,{{}}\[\]])|(?P<end>\Z)|(?P<stray>.)"
_TOKEN = re.compile(rf"{GAP}(?:(?P<raw>{RAW_KEY})\s*+:|{_VALUE})", re.DOTALL)
_TOKEN_IN_LIST = re.compile(rf"{GAP}(?:{_VALUE})", re.DOTALL)  # where `sql` is only a field's name
_MARKS = {
    ":": tokens.ValueToken,
    ",": tokens.CommaToken,
    "{": tokens.BlockStartToken,
    "}": tokens.BlockEndToken,
    "[": tokens.ListStartToken,
    "]": tokens.ListEndToken,
}
_STRAYS = {'"': "this string is never closed", ";": "this ; is out of place; only SQL and HTML end, with ;;"}


def parse(text: str, path: str, constants: Mapping[str, str]) -> list[Node]:
    """Fills in the constants that are known. Raises LookmlSyntaxError."""
    stream = list(_tokens(text))
    for token in stream if constants and "@{" in text else ():
        if isinstance(token, tokens.ContentToken):
            token.value = with_constants(token.value, constants)
    return _Parser(stream, path).parse_container()


def with_constants(text: str, constants: Mapping[str, str]) -> str:
    return re.sub(r"@\{(\w+)\}", lambda use: constants.get(use[1], use[0]), text)


def _tokens(text: str) -> Iterator[Any]:
    """In place of lkml's lexer, which loops on a stray `;` and knows only some of the `sql_*` keys."""
    position = counted = 0
    line, pattern = 1, _TOKEN
    opened: list[int] = []
    spanning = 0  # the line of a string that runs over lines: the likely place of a lost quote
    while match := pattern.match(text, position):
        kind = match.lastgroup or ""
        start, position, word = match.start(kind), match.end(), match[kind]
        line += text.count("\n", counted, start)
        counted = start
        if kind == "raw":
            end = text.find(";;", position)
            if end < 0:
                raise LookmlSyntaxError(f"this {word} has no ;; at its end", line)
            code, position = text[position:end], end + 2
            check_raw(word, code, text, start)
            yield from (tokens.LiteralToken(word, line), tokens.ValueToken(line))
            yield from (tokens.ExpressionBlockToken(code, line), tokens.ExpressionBlockEndToken(line))
        elif kind == "word":
            yield tokens.LiteralToken("".join(word.split()), line)
        elif kind == "string":
            if "\n" in word and re.search(r":\s*\"$", word[-20:]):
                spanning = spanning or line
            yield tokens.QuotedLiteralToken(word[1:-1], line)
        elif kind == "mark":
            if word == "{":
                opened.append(line)
                if len(opened) > MAX_DEPTH:
                    raise LookmlSyntaxError(f"blocks are nested more than {MAX_DEPTH} deep", line)
            elif word == "}" and not (opened and opened.pop()):
                raise _fault("this } closes nothing", line, spanning)
            elif word in "[]":
                pattern = _TOKEN_IN_LIST if word == "[" else _TOKEN
            yield _MARKS[word](line)
        elif kind == "stray":
            raise _fault(_STRAYS[word], line, spanning)
        elif opened:
            raise _fault("this block is never closed", opened[-1], spanning)
        else:
            yield tokens.StreamEndToken(line)
            return


def _fault(problem: str, line: int, spanning: int) -> LookmlSyntaxError:
    return LookmlSyntaxError(_STRAYS['"'], spanning) if spanning else LookmlSyntaxError(problem, line)


class _Parser(Parser):  # type: ignore[misc]
    """lkml's grammar, yielding nodes. Its own containers refuse a parameter that is given twice."""

    def __init__(self, stream: list[Any], path: str) -> None:
        super().__init__(stream)
        self._path = path

    def consume_trivia(self, only_newlines: bool = False) -> str:
        return ""  # the stream has none

    def check(self, *token_types: type, skip_trivia: bool = False) -> bool:
        return isinstance(self.tokens[self.index], token_types)

    def parse_container(self) -> list[Node]:
        nodes = []
        while not self.check(tokens.StreamEndToken, tokens.BlockEndToken):
            line = self.peek().line_number
            if block := self.parse_block():
                name = block.name.value if block.name else ""
                nodes.append(Node(block.type.value, name, self._path, line, children=block.container))
            elif (pair := self.parse_pair()) and not self.check(tokens.ValueToken):
                nodes.append(self._item(pair))
            elif not pair and (listing := self.parse_list()):
                items = [self._item(item) for item in listing.items]
                nodes.append(Node(listing.type.value, "", self._path, line, items=items))
            else:
                raise LookmlSyntaxError("this is not `key: value`, a list or a block", line)
        return nodes

    def _item(self, item: Any) -> Node:
        if not hasattr(item, "colon"):
            return Node("", item.value, self._path, item.line_number, value_line=item.line_number)
        value_line = item.value.line_number + item.value.prefix.count("\n")
        return Node(item.type.value, item.value.value, self._path, item.type.line_number, value_line=value_line)
