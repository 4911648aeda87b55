"""Liquid as Looker has it. The library is slow to load, so that waits until some text needs it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from lookgen.plumbing.text import is_typo_of, one_line, suggestion

if TYPE_CHECKING:
    from liquid.exceptions import LiquidError

# The way to a piece of text: for each `if` or `case` around it, where that starts and which of its branches this is.
_Way = tuple[tuple[int, int], ...]
_MOST_LEFT_OPEN = 20
_OPENING = re.compile(r"\{[{%]")
_ASSIGNED = re.compile(r"(?:assign|capture|for)\s+(\w+)")
_LOOKERS_NAMES = (
    *("_model", "_view", "_explore", "_field", "_query", "_dialect", "_filters", "_user_attributes", "_localization"),
    *("_name", "_value", "_rendered_value", "_linked_value", "_filterable_value", "_link", "_sql", "_parameter_value"),
    *("_in_query", "_is_selected", "_is_filtered", "_query_timezone", "_dashboard_url"),
)
_PAIRS = (
    ("{{", r"\{\{", r"\}\}"),
    ("{%", r"\{%", r"%\}"),
    *((tag, rf"\{{%-?\s*+{tag}\s*+-?%\}}", rf"\{{%-?\s*+end{tag}\s*+-?%\}}") for tag in ("raw", "doc")),
)


class LiquidFault(NamedTuple):
    message: str
    position: int
    fix: str = ""
    is_sure: bool = True  # that Looker refuses it, and not only the library, which is stricter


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
    return _fault_in_tags(text) or _slip_within_a_tag(text) or _fault_in_expressions(text) or _likely_slip(text)


@lru_cache(maxsize=4096)
def _fault_in_tags(text: str) -> LiquidFault | None:
    """Finds a tag that is unknown, out of place or never closed, whatever its expression says."""
    if fault := _left_open(text):
        return fault
    from liquid.exceptions import LiquidError

    from lookgen.lookml.liquid_tags import LOOKER, with_plain_expressions

    try:
        LOOKER.from_string(with_plain_expressions(text))
    except LiquidError as error:
        return _as_fault(error)
    return None


def _slip_within_a_tag(text: str) -> LiquidFault | None:
    """Finds a substitution or Liquid within a tag, or a misspelt variable, as Looker's catalogue of errors has them."""
    from lookgen.lookml.liquid_tags import code_in_tags

    for start, code in code_in_tags(text):
        if nested := re.search(r"\$\{|\{\{", code):
            fix = f"Within Liquid, name a field without {'${ }' if nested[0] == '${' else '{{ }}'}."
            return LiquidFault(f"{nested[0]} cannot stand within a tag", start + nested.start(), fix)
        for name in re.finditer(r"(?<!\w)_\w+", code):
            meant = [each for each in _LOOKERS_NAMES if is_typo_of(name[0], each)]
            if meant and name[0] not in _LOOKERS_NAMES and name[0] not in _ASSIGNED.findall(text):
                return LiquidFault(f"there is no {name[0]}", start + name.start(), f'Did you mean "{meant[0]}"?')
    return None


def _likely_slip(text: str) -> LiquidFault | None:
    """Finds Liquid that parses, but is unlikely to do what it seems to say."""
    from lookgen.lookml.liquid_tags import code_in_tags

    if chained := re.search(r"\{%-?\s*else\s+if\b", text):
        return LiquidFault("an else has no condition", chained.start(), 'Did you mean "elsif"?', False)
    for start, code in code_in_tags(text):
        for member in re.finditer(r"(?<![\w.])(?:_(?:view|model|explore|field|dialect)|\w+\.\w+)\.(\w+)", code):
            if f"_{member[1]}" in _LOOKERS_NAMES:
                return LiquidFault(f"there is no {member[0]}", start, f'Did you mean "_{member[1]}"?', False)
    return None


def _fault_in_expressions(text: str) -> LiquidFault | None:
    from liquid.exceptions import LiquidError

    from lookgen.lookml.liquid_tags import FILTERS, LOOKER, with_free_names

    try:
        template = LOOKER.from_string(with_free_names(text))
    except LiquidError as error:
        if error.token and re.fullmatch("[!=<>]+", error.token.value):
            return LiquidFault(f"{error.token.value} is no operator here", max(error.token.start_index, 0))
        return _as_fault(error)._replace(is_sure=False)
    for name, uses in template.analyze(include_partials=False).filters.items() if "|" in text else ():
        # Liquid passes over a filter that it lacks, and Looker may add others.
        if name not in FILTERS and (nearest := get_close_matches(name, FILTERS, 1, 0.8)):
            return LiquidFault(f"there is no filter {name}", uses[0].index, f'Did you mean "{nearest[0]}"?', False)
    return None


def _as_fault(error: LiquidError) -> LiquidFault:
    from liquid.token import TOKEN_TAG

    from lookgen.lookml.liquid_tags import TAGS

    token, message = error.token, one_line(str(error.message)).replace("end of expression", "the end")
    is_unknown_tag = token and token.kind == TOKEN_TAG and token.value not in TAGS
    fix = suggestion(token.value, TAGS).strip() if token and is_unknown_tag else ""
    return LiquidFault(message, max(token.start_index, 0) if token else 0, fix)


def _left_open(text: str) -> LiquidFault | None:
    """Finds a tag that is never closed, if there are many.

    The library reads to the end of the text for each, so it is left only a few, which may be in a comment.
    """
    for name, opener, closer in _PAIRS if text.count("{") > _MOST_LEFT_OPEN else ():
        closed = max((match.end() for match in re.finditer(closer, text)), default=0)
        starts = [match.start() for match in re.compile(opener).finditer(text, closed)]
        if len(starts) > _MOST_LEFT_OPEN:
            return LiquidFault(f"this {name} is never closed", starts[0])
    return None


def branches(text: str, filler: str) -> list[str] | None:
    """Gives renderings that between them take every branch, or None if the Liquid does not parse.

    `filler` stands for whatever Looker would put in. What is kept stays on its line.
    """
    if not has_liquid(text):
        return [text]
    if _fault_in_tags(text):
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
    """Renders valid Liquid once for each way to choose its branches. Blocks that ask the same choose alike."""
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
