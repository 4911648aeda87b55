"""Which tables a run is about."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from msgspec import Struct

from lookgen.catalog import TableName

_PLAIN = re.compile(r"[^*?.]+")
_WILDCARD = re.compile(r"[*?]")


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern or "[" in pattern


def glob_matches(pattern: str, name: str) -> bool:
    return _test_for(pattern)(name.lower())


@lru_cache(maxsize=1 << 14)
def _test_for(pattern: str) -> Callable[[str], bool]:
    """Makes a function that tests a name in lower case against a glob.

    Most globs have one star, and need no regular expression, which takes long to compile.
    """
    pattern = pattern.lower()
    start, star, end = pattern.partition("*")
    if is_glob(start + end):
        return lambda name: name == pattern or fnmatchcase(name, pattern)
    return (lambda name: name.startswith(start) and name.endswith(end, len(start))) if star else pattern.__eq__


def path_matches(pattern: str, path: Sequence[str]) -> bool:
    """Whether a glob matches a dotted name from the right, so that `stg_*` is about tables and not schemas."""
    if _test_for(pattern)(path[-1].lower()):
        return True
    globs = pattern.split(".")
    return 1 < len(globs) <= len(path) and all(map(glob_matches, reversed(globs), reversed(path)))


class Globs:
    """Many patterns, indexed by the plain text that each starts or ends with, so that few are tried on any one name."""

    def __init__(self, patterns: Iterable[tuple[int, str]]) -> None:
        self._patterns = dict(patterns)
        self._tests = {number: _test_for(pattern) for number, pattern in self._patterns.items()}
        self._by_piece: defaultdict[tuple[int | None, int | None], dict[str, list[int]]] = defaultdict(dict)
        self._by_middle: list[tuple[str, int]] = []
        for number, pattern in self._patterns.items():
            # Whether its dots part a path or are in the name, this much of it is about the name alone.
            pieces = _WILDCARD.split(pattern.lower().rpartition(".")[2]) if "[" not in pattern else [""]
            start, end = pieces[0] * ("." not in pattern), pieces[-1]
            if start or end:
                where, piece = ((None, len(start)), start) if len(start) > len(end) else ((-len(end), None), end)
                self._by_piece[where].setdefault(piece, []).append(number)
            else:
                self._by_middle.append(
                    (max(_PLAIN.findall(pattern.lower().partition("[")[0]), key=len, default=""), number)
                )
        self._slices = [(slice(*where), numbers) for where, numbers in self._by_piece.items()]

    def matching(self, path: Sequence[str]) -> list[int]:
        name, likely = path[-1].lower(), []
        if self._by_middle:
            whole = ".".join(path).lower()
            likely = [number for piece, number in self._by_middle if piece in whole]
        for where, numbers in self._slices:
            if name[where] in numbers:
                likely += numbers[name[where]]
        if len(path) == 1:
            return [number for number in likely if self._tests[number](name)]
        return [number for number in likely if path_matches(self._patterns[number], path)]


class ModelScope(Struct, frozen=True):
    """The ids of a dbt or Dataform project's models."""

    chosen: frozenset[str]
    known: frozenset[str]
    has_left: Callable[[TableName, str], bool]  # whether an unknown model was this project's, not another's


@dataclass(frozen=True)
class Selection:
    catalogs: tuple[str, ...] = ()
    schemas: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()  # narrows this run
    withheld: tuple[str, ...] = ()  # the project's own `exclude`, which also removes views
    models: ModelScope | None = None
    unread: tuple[tuple[str, str], ...] = ()  # schemas that could not be read, or with no schema, catalogs
    passed_over: tuple[str, ...] = ()  # catalogs that are read only when named, and were not
    built: frozenset[tuple[str, str]] | None = None  # the schema and table of each chosen model, in lower case
    adds_only: bool = False  # it speaks for no table but those that were read

    def reaches(self, name: TableName, model: str) -> bool:
        """Whether a view that was made from this table, and this model if any, is the run's to change."""
        if self.adds_only or self.is_unread(*name[:2]):
            return False
        if self.models is None:
            return self.is_about(name)
        if model in self.models.known:
            return model in self.models.chosen
        return bool(model) and self.models.has_left(name, model) and self.is_about(name)

    def is_unread(self, catalog: str, schema: str) -> bool:
        if catalog.lower() in map(str.lower, self.passed_over):
            return True
        return any(catalog.lower() == c.lower() and s.lower() in ("", schema.lower()) for c, s in self.unread)

    def covers_schema(self, catalog: str, schema: str) -> bool:
        if self.catalogs and catalog and not any(catalog.lower() == name.lower() for name in self.catalogs):
            return False
        return not self.schemas or any(path_matches(glob, (catalog, schema)) for glob in self.schemas)

    def covers(self, name: TableName) -> bool:
        """Whether the table is to have a view."""
        return self._includes(name) and not _any_matches(self.exclusions, name)

    def needs_columns(self, name: TableName) -> bool:
        """Whether the table's columns matter to the run. Those of an excluded table go in the ledger."""
        return self._includes(name) and (self.built is None or (name.schema.lower(), name.table.lower()) in self.built)

    def is_about(self, name: TableName) -> bool:
        return self.covers(name) or self.withholds(name)

    def withholds(self, name: TableName) -> bool:
        return _any_matches(self.withheld, name) and self._includes(name)

    def excludes(self, name: TableName) -> bool:
        return _any_matches(self.exclusions, name) and self._includes(name)

    @property
    def exclusions(self) -> tuple[str, ...]:
        return self.exclude + self.withheld

    def _includes(self, name: TableName) -> bool:
        return self.covers_schema(name.catalog, name.schema) and (not self.include or _any_matches(self.include, name))


@lru_cache(maxsize=64)
def globs_of(patterns: tuple[str, ...]) -> Globs:
    """Indexes some globs, each numbered by its place among them."""
    return Globs(enumerate(patterns))


def _any_matches(patterns: tuple[str, ...], name: TableName) -> bool:
    return bool(patterns and globs_of(patterns).matching(name))
