"""Liquid as Looker has it. The library is slow to load, so that waits until some text needs it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from lookgen.text import one_line, suggestion

# The way to a piece of text: for each `if` or `case` around it, where that starts and which of its branches this is.
_Way = tuple[tuple[int, int], ...]
_MOST_LEFT_OPEN = 20
_OPENING = re.compile(r"\{[{%]")
_PAIRS = (
    ("{{", r"\{\{", r"\}\}"),
    ("{%", r"\{%", r"%\}"),
    *((tag, rf"\{{%-?\s*+{tag}\s*+-?%\}}", rf"\{{%-?\s*+end{tag}\s*+-?%\}}") for tag in ("raw", "doc")),
)


class LiquidFault(NamedTuple):
    message: str
    position: int
    fix: str = ""


class _Piece(NamedTuple):
    position: int
    text: str
    way: _Way


def has_liquid(text: str) -> bool:
    return bool(_OPENING.search(text))


@lru_cache(maxsize=4096)
def fault_in(text: str) -> LiquidFault | None:
    if not has_liquid(text):
        return None
    if fault := _left_open(text):
        return fault
    from liquid.exceptions import LiquidError
    from liquid.token import TOKEN_TAG

    from lookgen.lookml.liquid_tags import FILTERS, LOOKER, TAGS

    try:
        template = LOOKER.from_string(_substituted(text))
    except LiquidError as error:
        token, message = error.token, one_line(str(error.message)).replace("end of expression", "the end")
        position, fix = max(token.start_index, 0) if token else 0, ""
        if token and token.kind == TOKEN_TAG and token.value not in TAGS:
            fix = suggestion(token.value, TAGS).strip()
        elif text.startswith("${", position):
            fix = "Within Liquid, name a field without ${ }."
        return LiquidFault(message, position, fix)
    for name, uses in template.analyze(include_partials=False).filters.items() if "|" in text else ():
        if name not in FILTERS and (nearest := get_close_matches(name, FILTERS, 1, 0.8)):  # Looker may add others
            return LiquidFault(f"there is no filter {name}", uses[0].index, f'Did you mean "{nearest[0]}"?')
    return None


def _left_open(text: str) -> LiquidFault | None:
    """The library reads to the end of the text for each, so it is left only a few, which may be in a comment."""
    for name, opener, closer in _PAIRS if text.count("{") > _MOST_LEFT_OPEN else ():
        closed = max((match.end() for match in re.finditer(closer, text)), default=0)
        starts = [match.start() for match in re.compile(opener).finditer(text, closed)]
        if len(starts) > _MOST_LEFT_OPEN:
            return LiquidFault(f"this {name} is never closed", starts[0])
    return None


def _substituted(text: str) -> str:
    """Looker accepts ${field} within a tag. The positions stay as they are."""
    return re.sub(r"\{%.*?(?:%\}|\Z)", lambda tag: re.sub(r"\$\{([\w.]+)\}", r"  \1 ", tag[0]), text, flags=re.DOTALL)


def branches(text: str, filler: str) -> list[str] | None:
    """Renderings that between them take every branch. None if it does not parse.

    `filler` stands for whatever Looker would put in. What is kept stays on its line.
    """
    if not has_liquid(text):
        return [text]
    if fault_in(text):
        return None
    pieces, renderings = list(_pieces(text, filler)), []
    pending = list(dict.fromkeys(piece.way for piece in pieces))
    while pending:
        taken: dict[int, int] = {}
        for way in pending:
            if all(taken.get(block, branch) == branch for block, branch in way):
                taken.update(way)
        chosen = {piece.way for piece in pieces if all(taken.get(block, 0) == branch for block, branch in piece.way)}
        renderings.append(_on_their_lines([piece for piece in pieces if piece.way in chosen], text))
        pending = [way for way in pending if way not in chosen]
    return renderings


def combinations(text: str, filler: str) -> Iterator[str]:
    """Of Liquid that parses: a rendering for each way to choose its branches. Blocks that ask the same choose alike."""
    pieces = list(_pieces(text, filler)) if has_liquid(text) else []
    steps = dict.fromkeys(step for piece in pieces for step in piece.way)
    asks = {block: one_line(text[block:].partition("%}")[0].strip("{%- ")) for block, _ in steps}
    choices: dict[str, dict[int, None]] = {}
    for block, branch in steps:
        choices.setdefault(asks[block], {})[branch] = None
    for chosen in product(*choices.values()) if len(choices) > 1 else ():
        taken = dict(zip(choices, chosen, strict=True))
        kept = [piece for piece in pieces if all(taken[asks[block]] == branch for block, branch in piece.way)]
        yield _on_their_lines(kept, text)


def _pieces(text: str, filler: str) -> Iterator[_Piece]:
    from liquid.token import TOKEN_CONTENT, TOKEN_OUTPUT, TOKEN_TAG

    from lookgen.lookml.liquid_tags import LOOKER, WRITING_TAGS

    way: _Way = ()
    for token in LOOKER.tokenizer()(text):
        tag = token.value if token.kind == TOKEN_TAG else ""
        if tag in ("if", "unless", "case"):
            way = (*way, (token.start_index, -(tag == "case")))  # a case's first branch starts at its first `when`
        elif tag in ("elsif", "else", "when") and way:
            way = (*way[:-1], (way[-1][0], way[-1][1] + 1))
        elif tag == "for":
            way = (*way, (token.start_index, 0))
        elif tag in ("endif", "endunless", "endcase", "endfor"):
            way = way[:-1]
        elif way and way[-1][1] < 0:
            continue
        elif token.kind == TOKEN_CONTENT:
            yield _Piece(text.index(token.value, token.start_index), token.value, way)
        elif token.kind == TOKEN_OUTPUT or tag in WRITING_TAGS:
            yield _Piece(token.start_index, filler, way)


def _on_their_lines(pieces: list[_Piece], text: str) -> str:
    parts: list[str] = []
    position = owed = 0
    for piece in pieces:
        owed += text.count("\n", position, piece.position)
        parts += ("\n" * owed, piece.text)
        position, owed = piece.position, -piece.text.count("\n")
    return "".join(parts) + "\n" * (owed + text.count("\n", position))
