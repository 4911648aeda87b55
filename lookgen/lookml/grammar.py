"""The terms in which language.py says what each block takes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum


class Shape(StrEnum):
    WORD = "word"
    STRING = "string"
    YES_NO = "yes_no"
    NUMBER = "number"
    COUNT = "count"  # a whole number that is not negative
    PERCENT = "percent"  # a number from 0 to 100
    DURATION = "duration"  # such as "24 hours"
    SQL = "sql"  # or HTML, or an expression: whatever ;; ends
    WORDS = "words"
    STRINGS = "strings"
    STRING_OR_STRINGS = "string_or_strings"
    NUMBERS = "numbers"
    FILTERS = "filters"  # [field: "value"], or the older block
    SORTS = "sorts"  # [field: desc], or the older block
    BLOCK = "block"
    NAMED = "named"  # a block with a name


@dataclass(frozen=True, slots=True)
class Takes:
    """What one parameter takes. With no `choices`, any value of that shape will do."""

    shape: Shape
    choices: frozenset[str] = frozenset()


Needs = tuple[tuple[str, ...], ...]  # one parameter of each group


class Grammar:
    """What one kind of block takes. Each text is words with blanks between them, and `a|b` stands for either.

    `presents` are the parameters that change how a thing is shown or found, and never what a query asks.
    `additive` are the repeated ones that a refinement or an heir adds to. It replaces any other.
    `defaults` are the values that Looker takes where nothing sets them, as far as they are always the same.

    Looker is known to refuse a block that goes against one of these:

    - `shapes` gives the parameters of each Shape. `one_of` and `some_of` give those whose words are enumerated.
    - `needs` are required, `needs_by_type` by some types only, and `needs_beside` once another parameter is given.
    - `rivals`: of each `a|b`, a block as it is written may have only one.
    - `never` are other blocks' parameters that can mean nothing here, and `never_types` other fields' types.
    - `only_on_one` gives a parameter that may be yes only if the list that it names has one item.
    - `refused` are those of `only_for` that Looker does not pass over.

    Looker lets a block pass that goes against one of these, or is not known to refuse it:

    - `only_for` gives parameters that mean something with some types only. The types `without_sql` pass over `sql`.
    - `idle_without` gives parameters that do nothing unless another is given.
    - `overriding`: of each `a|b`, one wins.
    - `is_lenient` says that the block may lack what it needs.
    """

    def __init__(
        self,
        *shared: "Grammar",
        one_of: Mapping[str, str] | None = None,
        some_of: Mapping[str, str] | None = None,
        needs: str = "",
        needs_by_type: Mapping[str, str] | None = None,
        needs_beside: Mapping[str, str] | None = None,
        rivals: str = "",
        never: str = "",
        never_types: str = "",
        only_on_one: Mapping[str, str] | None = None,
        refused: str = "",
        only_for: Mapping[str, str] | None = None,
        without_sql: str = "",
        idle_without: Mapping[str, str] | None = None,
        overriding: str = "",
        is_lenient: bool = False,
        default_type: str = "",
        presents: str = "",
        additive: str = "",
        defaults: Mapping[str, str] | None = None,
        **shapes: str,
    ) -> None:
        self.parameters: dict[str, Takes] = {key: takes for each in shared for key, takes in each.parameters.items()}
        self.parameters |= {key: Takes(Shape(shape)) for shape, keys in shapes.items() for key in keys.split()}
        for shape, enumerated in ((Shape.WORD, one_of), (Shape.WORDS, some_of)):
            self.parameters |= {key: Takes(shape, frozenset(words.split())) for key, words in _each(enumerated)}
        self.presents: frozenset[str] = frozenset(presents.split()).union(*(each.presents for each in shared))
        self.additive: frozenset[str] = frozenset(additive.split()).union(*(each.additive for each in shared))
        self.defaults: dict[str, str] = {key: value for each in shared for key, value in each.defaults.items()}
        self.defaults.update(_each(defaults))
        self.needs = _needs(needs)
        self.needs_by_type = {kind: _needs(keys) for kind, keys in _each(needs_by_type)}
        self.needs_beside = {key: _needs(keys) for key, keys in _each(needs_beside)}
        self.idle_without = {key: _needs(keys) for key, keys in _each(idle_without)}
        self.rivals, self.overriding = _opposed(rivals), _opposed(overriding)
        self.never, self.never_types = frozenset(never.split()), frozenset(never_types.split())
        self.only_on_one = dict(_each(only_on_one))
        self.only_for = {key: tuple(kinds.split()) for key, kinds in _each(only_for)}
        self.without_sql = frozenset(without_sql.split())
        self.refused, self.is_lenient, self.default_type = frozenset(refused.split()), is_lenient, default_type

    def choices(self, key: str) -> frozenset[str]:
        return self.parameters[key].choices

    def fits(self, key: str, type_name: str) -> bool:
        """Whether a block of that type has a use for the parameter."""
        if key in self.only_for:
            return (type_name or self.default_type) in self.only_for[key]
        return key in self.parameters


def _each(table: Mapping[str, str] | None) -> Iterable[tuple[str, str]]:
    return ((key, value) for keys, value in (table or {}).items() for key in keys.split())


def _needs(text: str) -> Needs:
    return tuple(tuple(group.split("|")) for group in text.split())


def _opposed(text: str) -> dict[str, list[str]]:
    """Gives, for each parameter, the others that are in an `a|b` with it."""
    found: dict[str, list[str]] = {}
    for group in _needs(text):
        for key in group:
            found.setdefault(key, []).extend(other for other in group if other != key)
    return found
