"""Tells whether a column's new type holds every value of its old one, and gives the same numbers."""

import re
from math import inf
from typing import NamedTuple

from lookgen.catalog import Kind

_SIZED = re.compile(r"([\w ]+?)\s*(?:\(\s*(\d+|max)\s*(?:,\s*(\d+)\s*)?\)([\w ]*))?")
_LISTED = re.compile(r"(enum|set)\s*\((.*)\)", re.IGNORECASE | re.DOTALL)
_MEMBER = re.compile(r"'(?:[^']|'')*'")
_BITS = {
    **dict.fromkeys(("tinyint", "byte", "byteint"), 8),
    **dict.fromkeys(("smallint", "short", "int2"), 16),
    "mediumint": 24,
    **dict.fromkeys(("int", "integer", "int4"), 32),
    **dict.fromkeys(("bigint", "long", "int8", "int64"), 64),
    "hugeint": 128,
}
_DECIMALS = ("decimal", "dec", "numeric", "number", "bignumeric", "bigdecimal")
# `float` has four bytes in some warehouses, and eight in others.
_FLOATS = {"real": 0, "float4": 0, "float": 1, "float8": 2, "float64": 2, "double": 2, "double precision": 2}
_EXACT_IN_A_DOUBLE = 15  # digits
_PADDED_TEXTS = {"char", "character", "bpchar", "nchar"}
_TEXTS = {"varchar", "character varying", "nvarchar", "string", "tinytext", "text", "mediumtext", "longtext"}
_BYTES = {"varbinary", "binary varying", "varbyte", "bytes", "tinyblob", "blob", "mediumblob", "longblob"}
# Each holds all that the ones before it do: MySQL's texts and blobs, and DuckDB's timestamps.
_LADDERS = (
    ("tinytext", "text", "mediumtext", "longtext"),
    ("tinyblob", "blob", "mediumblob", "longblob"),
    ("timestamp_s", "timestamp_ms", "timestamp", "timestamp_ns"),
)
_TINY = {"tinytext": 63, "tinyblob": 255}  # the length that is sure to fit
# The digits after the second, where a type is printed without them. MySQL's have none, and Snowflake's nine.
_PRECISION = {"datetime": 0, "timestamp": 0, "timestamp_ntz": 9, "timestamp_ltz": 9, "timestamp_tz": 9}


class _Spelled(NamedTuple):
    name: str
    size: float | None = None
    scale: int = 0
    is_unsigned: bool = False

    @property
    def digits(self) -> tuple[float, float]:
        """How many digits a number can have before the point, and after it."""
        if self.name in _BITS:
            return len(str(2 ** (_BITS[self.name] - (not self.is_unsigned)))), 0
        return (inf, inf) if self.size is None else (self.size - self.scale, self.scale)


def is_widened(old: str, new: str, kind: Kind) -> bool:
    """Compares two types as one warehouse spells them. What is not known to be wider is not."""
    if (had := _LISTED.fullmatch(old)) and (has := _LISTED.fullmatch(new)):
        members = iter(_MEMBER.findall(has[2]))  # in the same order, which is the one that they sort in
        return had[1].lower() == has[1].lower() and all(each in members for each in _MEMBER.findall(had[2]))
    before, after = _spelled(old), _spelled(new)
    if before == after:
        return True
    for ladder in _LADDERS:
        if before.name != after.name and before.name in ladder and after.name in ladder:
            return ladder.index(after.name) > ladder.index(before.name)
    if before.name in (*_BITS, *_DECIMALS, *_FLOATS):
        return _is_wider_number(before, after)
    if (before.name in _TEXTS | _PADDED_TEXTS and after.name in _TEXTS) or {before.name, after.name} <= _BYTES:
        room = _TINY.get(after.name, inf) if after.size is None else after.size
        return room >= (inf if before.size is None else before.size)
    usual = _PRECISION.get(before.name, 6)
    was, now = (usual if each.size is None else each.size for each in (before, after))
    return kind is Kind.TIMESTAMP and before.name == after.name and now >= was


def is_whole(text: str) -> bool:
    return _spelled(text).name in _BITS


def is_long(text: str) -> bool:
    """Whether it is a whole number of 64 bits or more."""
    return _BITS.get(_spelled(text).name, 0) >= 64


def is_float(text: str) -> bool:
    return _spelled(text).name in _FLOATS


def _spelled(text: str) -> _Spelled:
    if not (found := _SIZED.fullmatch(text.lower().strip())):
        return _Spelled(text)
    words = f"{found[1]} {found[4] or ''}".split()
    name = " ".join(word for word in words if word != "unsigned")
    size = None if found[2] is None else inf if found[2] == "max" else int(found[2])
    if name.startswith("u") and name[1:] in _BITS:
        return _Spelled(name[1:], is_unsigned=True)
    return _Spelled(name, size, int(found[3] or 0), "unsigned" in words)


def _is_wider_number(old: _Spelled, new: _Spelled) -> bool:
    if new.is_unsigned and not old.is_unsigned:
        return False
    has_room = all(now >= before for now, before in zip(new.digits, old.digits, strict=True))
    if new.name in _FLOATS:
        if old.name in _BITS:
            return _FLOATS[new.name] == 2 and old.digits[0] <= _EXACT_IN_A_DOUBLE and has_room
        return _FLOATS[new.name] >= _FLOATS.get(old.name, inf) and has_room
    if new.name in _BITS:
        return _BITS[new.name] >= _BITS.get(old.name, inf) + (old.is_unsigned and not new.is_unsigned)
    if new.name not in _DECIMALS or old.name in _FLOATS:
        return False
    if new.size is not None or new.name.startswith("big"):
        return has_room
    # With no size, `decimal` may have only ten digits. `numeric` has all that one with a size can.
    if old.name in _BITS:
        return new.name in ("numeric", "number") or old.digits[0] <= 10
    return old.name == new.name == "numeric"
