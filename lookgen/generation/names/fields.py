"""Gives each column its names. Dimensions, timeframes and measures share one namespace."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property

from msgspec import Struct

from lookgen.catalog import Kind
from lookgen.lookml.spelling import group_name, hashed
from lookgen.stored.record import NAMED_BY_RULE, WITHOUT_TIMEFRAME, ColumnRecord, ViewRecord

VIEW = ""  # the owner of `count`, and of other fields that come from no one column
_DATE = Kind.DATE  # an enum's members are slow to look up
_MAJOR_TIMEFRAMES = ("raw", "time", "date")


class ColumnClaim(Struct, eq=False, gc=False):
    source: str
    kind: Kind
    spelled: str  # the source name as a LookML name
    natural: str  # the same, less a time suffix
    asked: str | None = None  # what a rule gives
    previous: ColumnRecord | None = None
    timeframes: tuple[str, ...] = ()  # those wanted; after naming, those given
    asked_timeframes: tuple[str, ...] = ()  # for this very column
    name: str = ""
    named_by_rule: bool = False
    flags: tuple[str, ...] = ()  # what the record keeps of the defaults that it got
    dimensions: tuple[str, ...] = ()  # with a group's timeframes spelled out

    @property
    def shown_dimension(self) -> str:
        """Names the one dimension that stands for the column as a whole."""
        best = next((frame for frame in ("time", "date", *self.timeframes) if frame in self.timeframes), None)
        return f"{self.name}_{best}" if best else self.name


class Namespace:
    def __init__(self, renamed: Mapping[str, str]) -> None:
        """Reserves the old names in `renamed`, which fields have given up, so that nothing else gets them."""
        self.renamed = renamed
        self._in_use = set(renamed)
        self._owners: dict[str, str] = {}

    def reserve(self, owner: str, names: Iterable[str]) -> None:
        """Keeps names for an owner that may want them later in the run."""
        for name in names:
            self._owners.setdefault(name, owner)

    def is_free(self, name: str, owner: str) -> bool:
        return name not in self._in_use and self._owners.get(name, owner) == owner

    def take(self, name: str, owner: str) -> bool:
        if name in self._in_use or self._owners.get(name, owner) != owner:
            return False
        self._in_use.add(name)
        return True


class Claims(Struct, gc=False):
    """Holds the further names that one owner takes, mostly for measures."""

    _space: Namespace
    _owner: str
    _earlier: Mapping[str, str]  # the last run's fallbacks
    given: dict[str, str] = {}
    fallbacks: dict[str, str] = {}  # those that are not what was wanted

    def claim(self, wanted: str, noun: str = "measure", key: str = "") -> str:
        """Takes a name for the owner. `key` tells this claim from another that may want the same name."""
        wanted = self._space.renamed.get(wanted, wanted)
        key = key or wanted
        if key not in self.given:
            is_free = not self._earlier and self._space.take(wanted, self._owner)
            name = self.given[key] = wanted if is_free else self._first_free(wanted, noun, key)
            if name != key:
                self.fallbacks[key] = name
        return self.given[key]

    def _first_free(self, wanted: str, noun: str, key: str) -> str:
        if key in self._earlier and self._space.take(self._earlier[key], self._owner):
            return self._earlier[key]
        if self._take(wanted):
            return wanted
        return next(filter(self._take, [f"{wanted}_{noun}", *hashed(wanted, f"{self._owner}\0{key}")]))

    def _take(self, name: str) -> bool:
        return name not in self._earlier.values() and self._space.take(name, self._owner)


class _EarlierNames:
    def __init__(self, view: ViewRecord | None) -> None:
        self._view = view

    @cached_property
    def all(self) -> set[str]:
        return {*self._view.fields, *(each.name for each in self._view.columns)} if self._view else set()


def metric_key(metric: str) -> str:
    """Tells a metric's claim from another of the view's that wants the same name."""
    return f"metric {metric}"


def name_columns(claims: Sequence[ColumnClaim], previous: ViewRecord | None, renamed: Mapping[str, str]) -> Namespace:
    """Sets each claim's name, timeframes and dimensions, and returns the namespace for the measures to come."""
    suffixes = previous.time_suffixes if previous else ()
    staying = [claim for claim in claims if claim.previous and _stays(claim, claim.previous, suffixes)]
    stay = set(staying)
    moving = sorted((claim for claim in claims if claim.asked and claim not in stay), key=_precedence)
    while True:
        # A column whose rule asks for a taken name keeps what it has, which may in turn block another.
        space = _reserved(staying, previous, renamed)
        blocked = {claim for claim in moving if not _settle(claim, claim.asked or "", space)}
        if not blocked:
            break
        staying += [claim for claim in moving if claim in blocked and claim.previous]
        moving = [claim for claim in moving if claim not in blocked]
    for claim in staying:
        if claim.previous:
            claim.name, claim.named_by_rule = claim.previous.name, NAMED_BY_RULE in claim.previous.flags
            space.take(claim.name, claim.source)
    for claim in claims:
        if claim.name and claim.name == claim.asked:
            claim.named_by_rule = claim.asked != claim.natural
    _name_newcomers([claim for claim in claims if not claim.name], space)
    earlier_names = _EarlierNames(previous)
    for claim in claims:
        if claim.timeframes:
            _forgo_freed_timeframes(claim, space, earlier_names)
            prefix, source = f"{claim.name}_", claim.source
            given = [frame for frame in claim.timeframes if space.take(prefix + frame, source)]
            claim.timeframes = tuple(given) or _raw_alone(claim, space)
            claim.dimensions = tuple([prefix + frame for frame in claim.timeframes])
        else:
            claim.dimensions = (claim.name,)
    return space


def _forgo_freed_timeframes(claim: ColumnClaim, space: Namespace, earlier: _EarlierNames) -> None:
    """Withholds a timeframe whose name a dropped column had, so that no dashboard is handed another value."""
    had = claim.previous
    if had is None or had.name != claim.name:
        return
    for frame in claim.timeframes:
        name = f"{claim.name}_{frame}"
        if name in had.dimensions or frame in claim.asked_timeframes or not space.is_free(name, claim.source):
            continue
        if (flag := WITHOUT_TIMEFRAME.format(frame)) in had.flags or name in earlier.all:
            claim.flags += (flag,)
            claim.timeframes = tuple(each for each in claim.timeframes if each != frame)


def _stays(claim: ColumnClaim, had: ColumnRecord, earlier_suffixes: tuple[str, ...]) -> bool:
    """Whether the settings that gave a column its name are still the same."""
    if claim.asked:
        return claim.asked == had.name
    same_suffix = not claim.timeframes or group_name(claim.spelled, earlier_suffixes) == claim.natural
    return same_suffix and NAMED_BY_RULE not in had.flags


def _reserved(staying: Iterable[ColumnClaim], previous: ViewRecord | None, renamed: Mapping[str, str]) -> Namespace:
    space = Namespace(renamed)
    for claim in staying:
        if claim.previous:
            space.reserve(claim.source, (claim.previous.name, *claim.previous.dimensions, *claim.previous.measures))
    space.reserve(VIEW, ("count", *(previous.dimensions + previous.measures if previous else ())))
    return space


def _name_newcomers(newcomers: list[ColumnClaim], space: Namespace) -> None:
    newcomers.sort(key=_precedence)
    waiting = [claim for claim in newcomers if not _settle(claim, claim.natural, space)]
    for claim in waiting:
        fallbacks = [claim.spelled, f"{claim.spelled}_column", *hashed(claim.spelled, claim.source)]
        next(name for name in fallbacks if _settle(claim, name, space))


def _precedence(claim: ColumnClaim) -> tuple[bool | str, ...]:
    """Sorts plain columns before groups, and among each puts first whoever is spelled like the name that it wants."""
    source = claim.source.lower()
    return (
        bool(claim.timeframes),
        claim.source != claim.natural,
        source != claim.natural,
        source.removeprefix(f"{claim.natural}_") not in claim.timeframes,
        claim.kind is not _DATE,
        claim.source,
    )


def _settle(claim: ColumnClaim, name: str, space: Namespace) -> bool:
    """Gives a column the name if it is free.

    A group needs its major timeframes free, and goes without a minor one that is not.
    """
    if claim.timeframes:
        names = [f"{name}_{frame}" for frame in _needed(claim.timeframes)]
        if not all(space.is_free(each, claim.source) for each in (name, *names)):
            return False
        space.reserve(claim.source, names)
    if not space.take(name, claim.source):
        return False
    claim.name = name
    return True


@cache
def _needed(timeframes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(frame for frame in timeframes if frame in _MAJOR_TIMEFRAMES) or timeframes[:1]


def _raw_alone(claim: ColumnClaim, space: Namespace) -> tuple[str, ...]:
    """Takes one spare timeframe for a group whose own are all other columns', as after the setting has changed."""
    spare = ("raw", "date", "week", "month", "year", "day_of_year")
    return (next(frame for frame in spare if space.take(f"{claim.name}_{frame}", claim.source)),)
