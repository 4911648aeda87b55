"""Judges one new path: it is harmless only if it is no easier than the ways to its column that there were."""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from lookgen.analysis.access.guards import only_matches
from lookgen.analysis.access.paths import Access, Path, Ways
from lookgen.analysis.access.timeframes import follows_from
from lookgen.analysis.access.withheld import LedgerIndex, read_by
from lookgen.analysis.lineage.origins import ROWS, USER_ATTRIBUTES, Step, StepKind
from lookgen.analysis.lineage.tables import is_same_table
from lookgen.stored.ledger import How
from lookgen.stored.record import is_generated
from lookgen.warehouse.trace import EVERY_COLUMN, Parts


class Cause(Enum):
    FIELDS_GUARD = auto()  # an old field or its view has a guard that the new path lacks
    EXPLORES_GUARD = auto()
    LEFT_OUT = auto()
    OTHER_MODEL = auto()
    NO_PATH = auto()  # the column is guarded, and no explore had it
    EXCLUDED_TABLE = auto()
    WITHHELD_COLUMN = auto()


class Objection(NamedTuple):
    cause: Cause
    old: Path | None = None  # the way to the column that there was
    steps: Sequence[Step] = ()  # the guards of the old way that the new path lacks
    models: Sequence[str] = ()  # that had the column


def lacking(old: Iterable[Step], new: Iterable[Step]) -> list[Step]:
    """Lists the steps of an old path that a new one does not have, in the same or a stricter form."""
    return [step for step in old if step not in new and not any(_implies(each, step) for each in new)]


def _implies(new: Step, old: Step) -> bool:
    if new.kind is not old.kind:
        return False
    if new.kind is StepKind.TIMEFRAME:
        return follows_from(str(new.meaning), [str(old.meaning)])
    if new.kind is StepKind.GRANT and isinstance(new.meaning, tuple) and isinstance(old.meaning, tuple):
        (attribute, admitted), (old_attribute, once_admitted) = new.meaning, old.meaning
        if admitted is None or once_admitted is None:
            return new.text == old.text
        return bool(attribute == old_attribute and admitted <= once_admitted)
    return False


def showed_as_much(old: Path, new: Path) -> bool:
    return not lacking(old.origin.steps, new.origin.steps)


class Judge:
    def __init__(self, before: Access, after: Access) -> None:
        self._before, self._after = before, after
        self._ledgers = [LedgerIndex(side.project.ledger) for side in (before, after)]
        self._meanings, self._final_readers = cache(self._tables_meant), cache(self._readers_after)

    def objection_to(self, new: Path) -> Objection | None:
        objection = self._first_objection(new)
        if objection and new.condition and only_matches(new.condition):
            # A key that an explore leaves out is still there to join on. The joined fields answer for their guards.
            return objection if objection.cause in (Cause.FIELDS_GUARD, Cause.WITHHELD_COLUMN) else None
        return objection

    def _first_objection(self, new: Path) -> Objection | None:
        origin = new.origin
        for table, ways in self._meanings(origin.table):
            protecting = self._final_readers(origin.table, table) if origin.path != ROWS else Ways()
            for column in sorted({origin.path, *_within(new, ways.columns | protecting.columns)}):
                if objection := _judged(new, ways.to(column), protecting.to(column)):
                    return objection
        return self._of_withheld(new)

    def _readers_after(self, written: Parts, table: Parts) -> Ways:
        return Ways(self._after.ways_to(written).readers).of_table(table)

    def _tables_meant(self, written: Parts) -> list[tuple[Parts, Ways]]:
        """Lists the tables that a name in SQL may mean, each with the ways to it before the change.

        A name that leaves out its schema may mean several tables, and must be harmless for each.
        """
        ways = self._before.ways_to(written)
        tables = [each for each in ways.tables if not any(_is_fuller(other, each) for other in ways.tables)]
        if len(tables) < 2:
            return [(written, ways)]
        found = []
        for table in sorted(tables):
            others, own = [each for each in tables if each != table], ways.of_table(table)
            for paths in (own.readers, own.paths):
                paths[:] = (each if _is_meant(each, written, others) else _doubted(each) for each in paths)
            found.append((table, own))
        return found

    def _of_withheld(self, new: Path) -> Objection | None:
        origin = new.origin
        entries = [entry for ledger in self._ledgers for entry in ledger.entries_for(origin.table)]
        ways = self._before.ways_to(origin.table) if entries else Ways()
        # People's own view of a table is a common reason to exclude it.
        is_its_view = any(each.view.name == new.view.name and each.origin.is_sure for each in ways.readers)
        if any(entry.whole is How.EXCLUDED for entry in entries):
            if is_its_view or _was_already_shown(new, ways.to(origin.path)):
                return None
            return Objection(Cause.EXCLUDED_TABLE)
        read = ((entry, each) for entry in entries for each in read_by(origin, entry))
        withheld = {each.how for entry, each in read if each.by_name or not entry.whole}
        is_lookgens = is_generated(new.block.layers[0].source.text) and origin.path != EVERY_COLUMN
        is_withheld = How.EXCLUDED in withheld or (How.OMITTED in withheld and is_lookgens)
        if is_withheld and not _was_already_shown(new, ways.to(origin.path)):
            return Objection(Cause.WITHHELD_COLUMN)
        return None


def _judged(new: Path, old: Ways, final: Ways) -> Objection | None:
    """Gives the objection to a new path, if any, from the ways to one column before the change and after it."""
    protections = _protections_lacked(new, old, final)
    if protections and not new.place and not any(_excuses(each, new, protections) for each in old.readers):
        return _against(protections[0], new)
    if _was_already_shown(new, old):
        return None
    rivals = _rivals(new, old)
    stricter = list(protections)
    is_near_enough = False  # some old path in its model has no more guards, though it shows less
    for each in rivals:
        if lacking(each.guards, new.origin.steps):
            stricter.append(each)
        elif each not in protections:
            is_near_enough |= _is_in_its_model(each, new)
    # What is worked out from a column is no licence to show all of it, once somebody has guarded that.
    if whole := [each for each in stricter if each.is_whole or not is_near_enough]:
        return _against(min(whole, key=lambda each: _unlikeness(each, new)), new)
    if new.place and old.left_out:
        return Objection(Cause.LEFT_OUT, old.left_out[0])
    if rivals and not is_near_enough:
        models = sorted({each.place.model_name for each in rivals if each.place})
        return Objection(Cause.OTHER_MODEL, rivals[0], models=models)
    guarded = (each for each in old.readers if each.is_protecting and _admits_somebody(each))
    if new.place and not rivals and (first := next(guarded, None)):
        return Objection(Cause.NO_PATH, first)
    return None


def _admits_somebody(path: Path) -> bool:
    """Whether some user gets the stored value through a path. Nobody does through a mask that is the same for all."""
    return all(step.kind is not StepKind.MASK or USER_ATTRIBUTES in step.text for step in path.guards)


def _unlikeness(old: Path, new: Path) -> tuple[bool, bool, int, str]:
    """Gives a sort key that puts first the old path most like the new one, whose guards a person should copy."""
    return old.view.name != new.view.name, not old.is_whole, len(old.guards), str(old)


def _rivals(new: Path, old: Ways) -> list[Path]:
    """Lists the old ways to measure a new one against: fields for a field, and explores' paths for such a path."""
    rivals = [each for each in (old.paths if new.place else old.readers) if each.origin.is_sure]
    if new.place and new.place.model_name:  # an explore that no model includes has shown nothing to anybody
        return [each for each in rivals if each.place and each.place.model_name]
    return rivals


def _protections_lacked(new: Path, old: Ways, final: Ways) -> list[Path]:
    """Lists the dimensions that protect a column, unless the new path has the guards of one of them."""
    earlier = [each for each in old.readers if each.is_protecting]
    later = [] if new.is_protecting else [each for each in final.readers if each.is_protecting]
    protecting = [*earlier, *later]
    return [] if any(not lacking(each.guards, new.origin.steps) for each in protecting) else protecting


def _excuses(old: Path, new: Path, protections: Sequence[Path]) -> bool:
    """Whether a field that people left open excuses a new one, which inherits it or stands beside it."""
    if not showed_as_much(old, new):
        return False
    if old.name == new.name and any(layer.name == old.view.name for layer in new.view.block.layers):
        return True
    is_only_masked = all(step.kind is StepKind.MASK for each in protections for step in each.guards)
    is_plain = old.origin.is_sure and old.is_whole and not old.is_beside
    return is_plain and (is_only_masked or old.view.name == new.view.name)


def _was_already_shown(new: Path, old: Ways) -> bool:
    rivals = old.paths if new.place else old.readers
    return any(each.origin.is_sure and _is_in_its_model(each, new) and showed_as_much(each, new) for each in rivals)


def _is_in_its_model(old: Path, new: Path) -> bool:
    return not (old.place and new.place) or new.place.model_name in ("", old.place.model_name)


def _against(old: Path, new: Path) -> Objection:
    missing = sorted(lacking(old.guards, new.origin.steps), key=lambda step: (step.kind, step.text))
    is_the_explores = old.place and not old.is_protecting and all(step.kind is not StepKind.MASK for step in missing)
    return Objection(Cause.EXPLORES_GUARD if is_the_explores else Cause.FIELDS_GUARD, old, missing)


def _within(new: Path, columns: Iterable[str]) -> Iterator[str]:
    """Yields the columns that a path shows within its own: a struct's members, or every column of a whole row."""
    path, without = new.origin.path, new.origin.without
    for column in columns:
        is_in_the_row = path == EVERY_COLUMN and column != ROWS and column.partition(".")[0] not in without
        if is_in_the_row or (path and column.startswith(f"{path}.")):
            yield column


def _is_fuller(one: Parts, other: Parts) -> bool:
    return len(one) > len(other) and is_same_table(one, other)


def _is_meant(path: Path, written: Parts, others: Iterable[Parts]) -> bool:
    return path.origin.table == written or not any(is_same_table(path.origin.table, other) for other in others)


def _doubted(path: Path) -> Path:
    return path._replace(origin=path.origin.doubted())
