"""Where a value comes from, and what stands between that column and the people who ask for it."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from lookgen.warehouse.trace import EVERY_COLUMN, Parts

ROWS = ""  # as a path: that a table has the rows, whatever is in them
OF_FIELD = "_looker_result_"  # as the schema of a "table" whose columns are a view's guarded fields
USER_ATTRIBUTES = "_user_attributes"
# These stand in for an alias, where a value does not come from a row of the explore.
A_SUBQUERY = "(a subquery)"
ANOTHER_EXPLORE = "(another explore)"

_MOST_WAYS = 8  # to one column. Fields that build on each other could have exponentially many.


class StepKind(StrEnum):
    PART = "part"  # something is worked out from the value
    SOME_ROWS = "some rows"  # a derived table picks or groups them
    TIMEFRAME = "timeframe"
    MASK = "mask"
    CONDITION = "condition"  # the rows depend on who asks
    GRANT = "grant"


OF_ROWS = (StepKind.SOME_ROWS, StepKind.CONDITION)  # these leave each value as it is


@dataclass(frozen=True, slots=True)
class Step:
    """Something that stands between a column and the people who ask for it."""

    kind: StepKind
    meaning: Hashable  # the same wherever and however it is written
    text: str = field(default="", compare=False)


class Origin(NamedTuple):
    table: Parts
    path: str
    steps: frozenset[Step] = frozenset()
    is_sure: bool = True
    without: frozenset[str] = frozenset()  # the columns left out, where the path is every column
    via: str = ""  # the alias whose row it is in, if that is not the reader's own

    def after(self, *steps: Step) -> "Origin":
        return self.by_way_of(self.steps.union(steps)) if steps else self

    def by_way_of(self, steps: frozenset[Step]) -> "Origin":
        return Origin(self.table, self.path, steps, self.is_sure, self.without, self.via)  # `_replace` is slow

    def doubted(self) -> "Origin":
        return self._replace(is_sure=False) if self.is_sure else self

    def through(self, alias: str) -> "Origin":
        return self._replace(via=alias) if alias and not self.via else self

    def member(self, path: str) -> "Origin":
        """Narrows this origin to a member of its column.

        Once something has been worked out from a value, a member of the result may be any part of it.
        """
        if path and self.path not in (ROWS, EVERY_COLUMN) and all(step.kind in OF_ROWS for step in self.steps):
            return self._replace(path=f"{self.path}.{path}")
        return self.after(Step(StepKind.PART, path)) if path else self


Origins = frozenset[Origin]


def plain_meaning(sql: str) -> str:
    """Strips SQL of its blanks, quotes and capitals, which is enough to know a condition or a mask again."""
    return re.sub(r"""('[^']*')|[\s"`]+|(\w+)""", lambda token: token[1] or (token[2] or "").lower(), sql)


def with_few_ways(origins: Iterable[Origin]) -> Origins:
    """Replaces the ways to a column that has very many by one that has only their common steps.

    A way with no steps at all is kept.
    """
    ways: defaultdict[Origin, set[frozenset[Step]]] = defaultdict(set)
    for origin in origins:
        ways[origin.by_way_of(frozenset())].add(origin.steps)
    for each in ways.values():
        if len(each) > _MOST_WAYS:
            merged = frozenset.intersection(*each) | {Step(StepKind.PART, frozenset(each))}
            each.intersection_update({frozenset()})
            each.add(merged)
    return frozenset(origin.by_way_of(steps) for origin, each in ways.items() for steps in each)
