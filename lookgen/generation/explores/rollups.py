"""Turns an `aggregates` rule into aggregate tables."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from lookgen.catalog import Kind
from lookgen.findings import Finding, Severity
from lookgen.generation.context import Rollup
from lookgen.generation.names.fields import metric_key
from lookgen.lookml.blocks import Block
from lookgen.lookml.escape import in_quotes
from lookgen.lookml.language import ADDITIVE_TYPES
from lookgen.lookml.vocabulary import TIMEFRAMES
from lookgen.plumbing.text import listed, shown
from lookgen.settings.options import RollupOptions, TableOptions
from lookgen.stored.record import ViewRecord

_GROWING = ("hour", "date", "week", "month")
_GRAIN = re.compile(r"::?(?=\w+$)")


class _GoneError(Exception):
    """A roll-up names something that the explore lacks, and the message says what."""


def _split_grain(text: str) -> tuple[str, str]:
    name, *grain = _GRAIN.split(text)
    return name, {"day": "date"}.get(grain[0].lower(), grain[0].lower()) if grain else ""


def grains_needed(options: TableOptions) -> defaultdict[str, set[str]]:
    needed = defaultdict(set)
    for rollup in (options.aggregates or {}).values():
        for name, grain in map(_split_grain, rollup.dimensions):
            if grain in TIMEFRAMES:
                needed[name.lower()].add(grain)
    return needed


class Rollups:
    def __init__(
        self,
        views: Mapping[str, ViewRecord],
        block_of: Callable[[str], Block | None],
        incremental: bool,
        left_out: Sequence[str],
    ) -> None:
        """Takes an explore's `views` by alias, its own first. `left_out` are fields that it does not offer."""
        self._left_out = left_out
        self._views, self._block_of, self._incremental = views, cache(block_of), incremental
        self._base = next(iter(views.values()))
        self.findings: list[Finding] = []

    def build(self, rules: Mapping[str, RollupOptions], datagroup: str | None) -> Iterator[Rollup]:
        for name, rule in sorted(rules.items()):
            try:
                rollup = self._rollup(name, rule, datagroup)
            except _GoneError as gone:
                message = f"the roll-up {name} is left out, because {gone}"
                self._report("rollup-broken", message, "Mend or remove its rule.", Severity.ERROR)
            else:
                if rollup.measures:
                    yield rollup

    def _rollup(self, name: str, rule: RollupOptions, datagroup: str | None) -> Rollup:
        base = self._base
        dimensions = [self._dimension(text) for text in rule.dimensions]
        filters = {self._dimension(text): in_quotes(value) for text, value in rule.filters.items()}
        measures = [self._measure(text) for text in rule.measures]
        if multiplied := [measure for measure in measures if measure in self._left_out]:
            raise _GoneError(f"the explore leaves out {listed(multiplied)}, for lack of a primary key")
        if stuck := [measure for measure in measures if not self._rolls_up(measure)]:
            message = f"the roll-up {name} goes without {listed(stuck)}, which cannot be added up from parts"
            self._report("rollup-partial", message, "Only counts, sums, averages, minimums and maximums can.")
        increment = self._increment_key(dimensions, filters) if rule.incremental else ""
        # Looker uses a roll-up only if it has the fields that the explore always filters on.
        if base.history:
            dimensions.append(f"{base.alias}.{base.history.is_current}")
        if base.partition:
            dimensions.append(self._dimension(base.partition.column))
        return Rollup(
            name,
            list(dict.fromkeys(dimensions)),
            [measure for measure in dict.fromkeys(measures) if measure not in stuck],
            filters,
            rule.datagroup or datagroup or "",
            increment,
        )

    def _increment_key(self, dimensions: Sequence[str], filters: Mapping[str, str]) -> str:
        """Picks the first time column listed, unless old rows change or drop out of a filter as time passes."""
        base = self._base
        times = {
            f"{base.alias}.{name}": column
            for column in base.columns
            if column.kind.is_time
            for name in column.dimensions
        }
        if base.history or not self._incremental or not times.keys().isdisjoint(filters):
            return ""
        first = next((times[name].name for name in dimensions if name in times), None)
        # Looker's reference gives it without its view, which must be the explore's own.
        return next((f"{first}_{frame}" for frame in _GROWING if f"{base.alias}.{first}_{frame}" in dimensions), "")

    def _candidates(self, text: str) -> Iterator[tuple[str, ViewRecord, str]]:
        yield self._base.alias, self._base, text
        alias, _, name = text.partition(".")
        if alias in self._views:
            yield alias, self._views[alias], name

    def _dimension(self, text: str) -> str:
        path, grain = _split_grain(text)
        for alias, view, name in self._candidates(path):
            column = view.column(name)
            if column:
                name = f"{column.name}_{grain or 'date'}" if column.kind.is_time or grain else column.name
            is_internal = grain == "raw" or (column and column.kind is Kind.ARRAY)
            if name in view.fields and name not in view.all_measures and not is_internal:
                return f"{alias}.{name}"
        raise _GoneError(f"there is no dimension {shown(text)} in its table or a keyed join")

    def _measure(self, text: str) -> str:
        for alias, view, name in self._candidates(text):
            if (name := view.fallbacks.get(metric_key(name), name)) in view.all_measures:
                return f"{alias}.{name}"
        known = listed(sorted(self._base.all_measures))
        raise _GoneError(f"there is no measure {shown(text)} in its table or a keyed join; the table has {known}")

    def _rolls_up(self, measure: str) -> bool:
        alias, _, name = measure.partition(".")
        view = self._block_of(self._views[alias].view)
        block = view.blocks.get(("measure", name)) if view else None
        return bool(
            block and (block.get("type") in ADDITIVE_TYPES or block.get("allow_approximate_optimization") == "yes")
        )

    def _report(self, code: str, message: str, fix: str, severity: Severity = Severity.WARNING) -> None:
        self.findings.append(Finding(code, message, fix, str(self._base.table), severity=severity))
