"""Tells whether a column's new type holds every value of its old one, and gives the same numbers."""

import re
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from lookgen.warehouse.dialects import DIALECTS
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.type_sizes import TypeSizes

_SIZED = re.compile(r"([\w ]+?)\s*(?:\(\s*(\d+|max)\s*(?:,\s*(\d+)\s*)?\)([\w ]*))?")
_LISTED = re.compile(r"(enum|set)\s*\((.*)\)", re.IGNORECASE | re.DOTALL)
_MEMBER = re.compile(r"'(?:[^']|'')*'")
_DOUBLE = 8  # bytes
_EXACT_IN_A_DOUBLE = 15  # digits
_FEWEST_DIGITS = 10  # that any warehouse gives a decimal with no size
_LARGEST_LONG = 2**63 - 1


class _Spelled(NamedTuple):
    """A type's text, taken apart as one warehouse reads it."""

    sizes: TypeSizes
    name: str
    size: float | None = None
    scale: int = 0
    is_unsigned: bool = False

    @property
    def largest(self) -> int:
        """The largest value of a whole number, or 0 for any other type."""
        signed = self.sizes.wholes.get(self.name, 0)
        return 2 * signed + 1 if signed and self.is_unsigned else signed

    @property
    def digits(self) -> tuple[float, float]:
        """How many digits a number can have before the point, and after it."""
        if self.largest:
            return len(str(self.largest)), 0
        if self.size is None:
            return self.sizes.unsized_decimals.get(self.name, (inf, inf))
        return self.size - self.scale, self.scale

    @property
    def is_printed(self) -> bool:
        """Whether the warehouse has the type, and its catalog may spell it in this way."""
        sizes, name = self.sizes, self.name
        decimals = sizes.unsized_decimals if self.size is None else sizes.decimals
        others = (sizes.wholes, sizes.floats, sizes.texts, sizes.padded_texts, sizes.binaries, sizes.times)
        return name not in sizes.never_printed and any(name in each for each in (decimals, *others, *sizes.ladders))


def is_widened(old: str, new: str, syntax: SqlSyntax | None) -> bool:
    """Whether the new type is known to be as wide. With no `syntax`, each warehouse that prints both must agree."""
    if (had := _LISTED.fullmatch(old)) and (has := _LISTED.fullmatch(new)):
        members = iter(_MEMBER.findall(has[2]))  # in the same order, which is the one that they sort in
        return had[1].lower() == has[1].lower() and all(each in members for each in _MEMBER.findall(had[2]))
    pairs = list(zip(_readings(old, syntax), _readings(new, syntax), strict=True))
    if all(before == after for before, after in pairs):
        return True
    answers = {
        _is_wider(before, after) for before, after in pairs if syntax or (before.is_printed and after.is_printed)
    }
    return answers == {True}


def is_whole(text: str, syntax: SqlSyntax | None) -> bool:
    return any(each.largest for each in _readings(text, syntax))


def is_long(text: str, syntax: SqlSyntax | None) -> bool:
    """Whether a type is a whole number of 64 bits or more."""
    return any(each.largest >= _LARGEST_LONG and (syntax or each.is_printed) for each in _readings(text, syntax))


def is_float(text: str, syntax: SqlSyntax | None) -> bool:
    return any(each.name in each.sizes.floats for each in _readings(text, syntax))


def is_padded(text: str, syntax: SqlSyntax | None) -> bool:
    return any(each.name in each.sizes.padded_texts for each in _readings(text, syntax))


def _readings(text: str, syntax: SqlSyntax | None) -> Iterator[_Spelled]:
    """Yields the type as that warehouse reads it or, if none is given, as each one does."""
    return (_spelled(text, each.sizes) for each in ([syntax] if syntax else [dialect.sql for dialect in DIALECTS]))


def _spelled(text: str, sizes: TypeSizes) -> _Spelled:
    if not (found := _SIZED.fullmatch(text.lower().strip())):
        return _Spelled(sizes, text)
    words = f"{found[1]} {found[4] or ''}".split()
    name = " ".join(word for word in words if word != "unsigned")
    size = None if found[2] is None else inf if found[2] == "max" else int(found[2])
    if (signed := name.removeprefix(sizes.unsigned_prefix)) != name and signed in sizes.wholes:
        return _Spelled(sizes, signed, is_unsigned=True)
    return _Spelled(sizes, name, size, int(found[3] or 0), "unsigned" in words)


def _is_wider(old: _Spelled, new: _Spelled) -> bool:
    sizes = old.sizes
    for ladder in sizes.ladders:
        if old.name != new.name and old.name in ladder and new.name in ladder:
            return ladder.index(new.name) > ladder.index(old.name)
    if old.name in (*sizes.wholes, *sizes.decimals, *sizes.floats):
        return _is_wider_number(old, new)
    for fitting, also_from in ((sizes.texts, sizes.padded_texts), (sizes.binaries, ())):
        if old.name in (*fitting, *also_from) and new.name in fitting:
            # A catalog may leave a length out, so an old type with none may have held anything.
            return (fitting[new.name] if new.size is None else new.size) >= (inf if old.size is None else old.size)
    if old.name == new.name and old.name in sizes.times:
        was, now = (sizes.times[old.name] if each.size is None else each.size for each in (old, new))
        return now >= was
    return False


def _is_wider_number(old: _Spelled, new: _Spelled) -> bool:
    if new.is_unsigned and not old.is_unsigned:
        return False
    floats, has_room = old.sizes.floats, all(now >= was for now, was in zip(new.digits, old.digits, strict=True))
    if new.name in floats:
        if old.largest:
            return floats[new.name] == _DOUBLE and old.digits[0] <= _EXACT_IN_A_DOUBLE and has_room
        return floats[new.name] >= floats.get(old.name, inf) and has_room
    if new.largest:
        return 0 < old.largest <= new.largest
    if new.name not in old.sizes.decimals or old.name in floats:
        return False
    if new.size is None and new.name not in old.sizes.unsized_decimals:
        return bool(old.largest) and old.digits[0] <= _FEWEST_DIGITS
    # As with a length, an old decimal with no size may have had any.
    return has_room and (bool(old.largest) or old.size is not None or new.size is None)
