"""How much each of a warehouse's types can hold. Each dialect states its own, and widening.py compares them."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import TypeVar

from msgspec import Struct

UNLIMITED = inf

_Size = TypeVar("_Size")


class TypeSizes(Struct, frozen=True):
    """Types by their names in lower case. A change to or from one that is not here is never taken to be harmless."""

    wholes: Mapping[str, int] = {}  # the largest signed value
    unsigned_prefix: str = ""  # of a whole number's name, where it is not followed by the word `unsigned`
    floats: Mapping[str, int] = {}  # bytes
    decimals: Sequence[str] = ()
    # The digits before the point and after it, of those decimals that the warehouse may print with no size.
    unsized_decimals: Mapping[str, tuple[float, float]] = {}
    texts: Mapping[str, float] = {}  # the length that is sure to fit where none is given
    padded_texts: Sequence[str] = ()
    binaries: Mapping[str, float] = {}  # as for texts
    times: Mapping[str, int] = {}  # the digits after the second where none are given
    ladders: Sequence[Sequence[str]] = ()  # each type holds all that those before it do
    never_printed: Sequence[str] = ()  # other names for a type, which only people write, as in a dbt contract


def bits(size: int, names: str) -> dict[str, int]:
    """Gives the entries of `wholes` for the comma-separated names of a whole number with that many bits."""
    return sized(2 ** (size - 1) - 1, names)


def sized(size: _Size, names: str) -> dict[str, _Size]:
    return {name.strip(): size for name in names.split(",")}
