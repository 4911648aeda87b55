"""Teaches the Liquid library how Looker differs: it has more tags, and fewer reserved words."""

import re
from collections.abc import Callable, Iterator
from typing import TextIO

from liquid import Environment, Node, RenderContext, Tag, TokenStream
from liquid.exceptions import LiquidSyntaxError
from liquid.parser import get_parser
from liquid.token import TOKEN_EXPRESSION, TOKEN_TAG

WRITING_TAGS = ("parameter", "date_start", "date_end", "table_date_range", "table_date_range_last")
_ENCLOSING_TAGS = ("condition", "incrementcondition")
_STRING = re.compile(r"""'[^']*'|"[^"]*\"""")
# The library reserves only words in lower case, so these become names in upper case.
_MEMBER_OR_OWNER = re.compile(r"(?<=[\w\]]\.)[a-z]+\b|(?<![\w.-])[a-z]+(?=\.\w)")
_RESERVED = r"(?<![\w.-])(?:limit|offset|cols|reversed|continue|required|with|for|as|in|if|else)(?![\w-])"
_LOOP = re.compile(r"(\S+)(\s+in\s+)(\([^)]*\)|\S+)(.*)", re.DOTALL)
# Ruby's Liquid passes over an empty output, and over words after the name of a closing tag.
_IGNORED = re.compile(r"\{\{\s*+\}\}|(\{%-?\s*+end\w++)[\w. ]++(?=-?%\})")
# The shortest expression that each tag takes.
_PLAIN = {"assign": "a=a", "for": "a in a", "tablerow": "a in a"}


class _FilledIn(Node):
    def render_to_output(self, context: RenderContext, buffer: TextIO) -> int:
        raise NotImplementedError("only Looker can render its own tags")


class _LookersTag(Tag):
    def parse(self, stream: TokenStream) -> Node:
        token = stream.current
        if stream.peek.kind == TOKEN_EXPRESSION:
            next(stream)
        elif not self.block:  # in a filter's own sql, a condition needs no name
            raise LiquidSyntaxError(f"{self.name} needs the name of a field", token=token)
        if self.block:
            next(stream)
            get_parser(self.env).parse_block(stream, [self.end])
            stream.expect(TOKEN_TAG, self.end)
        return _FilledIn(token)


class _Looker(Environment):
    logical_not_operator = logical_parentheses = True


LOOKER = _Looker()
for _name in (*WRITING_TAGS, *_ENCLOSING_TAGS):
    LOOKER.add_tag(
        type(_name, (_LookersTag,), {"name": _name, "end": f"end{_name}", "block": _name in _ENCLOSING_TAGS})
    )

TAGS = sorted(
    {*(name for tag in LOOKER.tags.values() for name in (tag.name, tag.end) if name), "else", "elsif", "when"}
)
FILTERS = sorted({*LOOKER.filters, "encode_uri", "sql_boolean", "sql_quote"})


def code_in_tags(text: str) -> Iterator[tuple[int, str]]:
    """Yields each expression after its place, with its strings blanked."""
    return ((start, _blank_strings(expression)) for _, start, expression in _expressions(text))


def with_plain_expressions(text: str) -> str:
    """Puts a valid expression in place of each, so that only the tags themselves can fail to parse."""
    return _rewritten(_without_ignored(text), lambda tag, expression: _PLAIN.get(tag, "a").ljust(len(expression)))


def with_free_names(text: str) -> str:
    """Disguises each name that is a word which the library reserves and Looker does not."""

    def disguised(code: str) -> str:
        return re.sub(_RESERVED, _upper, _MEMBER_OR_OWNER.sub(_upper, code))

    def rewrite(tag: str, expression: str) -> str:
        if tag in ("for", "tablerow") and (loop := _LOOP.fullmatch(expression)):
            options = re.sub(r"(?<=:)\s*(?!continue\b)[\w.]+", lambda value: disguised(value[0]), loop[4])
            return disguised(loop[1]) + loop[2] + disguised(loop[3]) + options
        return disguised(expression)

    return _rewritten(_without_ignored(text), rewrite)


def _without_ignored(text: str) -> str:
    return _IGNORED.sub(lambda ignored: (ignored[1] or "").ljust(len(ignored[0])), text)


def _expressions(text: str) -> Iterator[tuple[str, int, str]]:
    """Yields each expression after its tag, which is empty for an output, and its place.

    A comment and a script of tags have none.
    """
    tag = ""
    for token in LOOKER.tokenizer()(text):
        if token.kind == TOKEN_EXPRESSION and token.value and tag not in ("#", "liquid"):
            yield tag, text.index(token.value, token.start_index), token.value
        tag = token.value if token.kind == TOKEN_TAG else ""


def _rewritten(text: str, rewrite: Callable[[str, str], str]) -> str:
    pieces: list[str] = []
    position = 0
    for tag, start, expression in _expressions(text):
        pieces += text[position:start], rewrite(tag, expression)
        position = start + len(expression)
    return "".join(pieces) + text[position:]


def _blank_strings(expression: str) -> str:
    return _STRING.sub(lambda string: " " * len(string[0]), expression)


def _upper(word: re.Match[str]) -> str:
    return word[0].upper()
