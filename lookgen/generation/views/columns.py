"""Settles which of a view's leaves get fields, and under what names."""

from collections.abc import Callable, Collection, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from operator import attrgetter

from lookgen.catalog import ColumnRef, Kind, Table
from lookgen.errors import MissingColumnError
from lookgen.generation.names.fields import VIEW, Namespace, name_columns
from lookgen.generation.rules import refuse_late_naming
from lookgen.generation.views.borrowed import settle_borrowed
from lookgen.generation.views.job import Refined, TableJob
from lookgen.generation.views.leaves import Leaf
from lookgen.generation.views.meaning import is_bookkeeping
from lookgen.generation.views.new_columns import ArrivingColumns
from lookgen.lookml.escape import unwritable_part
from lookgen.lookml.spelling import lookml_name
from lookgen.lookml.vocabulary import DATE_TIMEFRAMES
from lookgen.plumbing.text import listed, shown
from lookgen.settings.options import RuleOrigin
from lookgen.settings.writing import rename_command
from lookgen.stored.record import BOOKKEEPING, ONLY_FOR_JOINS, ColumnRecord, ViewRecord

# How the timeframes start that are finer than each of dbt's grains.
_FINER_THAN: dict[str, tuple[str, ...]] = {"day": (), "week": ("date", "day_"), "month": ("date", "day_", "week")}
_FINER_THAN["quarter"] = (*_FINER_THAN["month"], "month", "fiscal_month")
_FINER_THAN["year"] = (*_FINER_THAN["quarter"], "quarter", "fiscal_quarter")


class Columns:
    def __init__(
        self,
        job: TableJob,
        leaves: list[Leaf],
        previous: ViewRecord | None,
        refined: Refined,
        renamed: Mapping[str, str],
    ) -> None:
        self._job, self.all, self._previous = job, leaves, previous
        fold = job.config.sql.fold_column
        earlier = _earlier_columns(leaves, previous, fold) if previous else {}
        for leaf in leaves:
            claim = leaf.claim
            if earlier and (had := earlier.get(fold(claim.source))) and had.kind.is_time == claim.kind.is_time:
                claim.previous = had
            if leaf.rules:
                settle_borrowed(leaf, job, previous)
            if claim.kind.is_time:
                self._want_timeframes(leaf)
        if refined.masks:
            _put_behind_refined_masks(leaves, refined.masks)
        arrivals = ArrivingColumns(job, previous, earlier, refined)
        wanted = arrivals.admitted([leaf for leaf in leaves if not leaf.options.exclude and self._is_usable(leaf)])
        self.space: Namespace = name_columns([leaf.claim for leaf in wanted], previous, renamed)
        # Another tool's measures keep their names, where a new column's own measure would want one of them.
        self.space.reserve(VIEW, (lookml_name(each.name, "metric") for each in job.table.metrics if each.is_borrowed))
        joining = _only_for_joins(job.table) if job.table.defines_metrics and not previous else ()
        for leaf in wanted:
            claim, had = leaf.claim, leaf.claim.previous
            if claim.asked or claim.name != claim.natural:
                self._go_by_given_name(leaf)
            if leaf.rules or not leaf.column.type.known:
                self._mention_misfits(leaf)
            if (
                BOOKKEEPING in had.flags if had else is_bookkeeping(leaf.path[0])
            ):  # what people have seen stays in sight
                claim.flags += (BOOKKEEPING,)
            if ONLY_FOR_JOINS in had.flags if had else claim.source in joining:
                claim.flags += (ONLY_FOR_JOINS,)
        arrivals.hide_unnamed(wanted)
        self.included = sorted(wanted, key=attrgetter("claim.name"))

    def find(self, name: str) -> Leaf | None:
        """Finds a leaf by its source name, or else in any letter case, or by its field's name."""
        for leaf in self.all:
            if leaf.column.name == name:
                return leaf
        return next((leaf for leaf in self.all if name.lower() in (leaf.column.name.lower(), leaf.claim.name)), None)

    def named_by(self, origin: RuleOrigin, key: str, names: Sequence[str]) -> list[Leaf] | None:
        """Finds the leaves that a rule names. It gives None if a table that a glob matches lacks one of them."""
        found = [self.find(name) for name in names]
        for name, leaf in zip(names, found, strict=True):
            if leaf is None and origin.is_exact:
                raise MissingColumnError(
                    f"{origin.where}: {key} names {shown(name)}, but {shown(self._job.table.name)} has no such column. "
                    f"It has: {listed([leaf.column.name for leaf in self.all], 20)}.{self._if_renamed(name)}"
                )
        return [leaf for leaf in found if leaf] if all(found) else None

    def _if_renamed(self, name: str) -> str:
        """Gives a further line of advice, if the view had such a column and the table now has a new one."""
        had, view = self._previous and self._previous.column(name), self._previous
        new = [leaf.column.name for leaf in self.all if view and had and not view.column(leaf.column.name)]
        if not (had and new):
            return ""
        old, likeliest = f"{self._job.table.name.short}.{had.column}", get_close_matches(had.column, new, 1, 0)[0]
        return f"\nIf it was renamed, run: {rename_command('column', old, likeliest)}"

    def key(self, last_resort: tuple[str, ...]) -> list[Leaf]:
        """Gives the key that a rule names, or else a declared one. It never guesses, and never gives part of a key."""
        asked = self._job.options.primary_key
        by_rule = self.named_by(asked[1], "primary_key", asked[0]) if asked else None
        names = self._declared_key(last_resort) if by_rule is None else [leaf.column.name for leaf in by_rule]
        key = [leaf for leaf in map(self.find, names) if leaf and leaf.claim.name]
        # A plain key is the dimension itself, which is its refinement's to answer for.
        refined = [leaf for leaf in key if key[1:] and leaf.has_refined_mask and not leaf.options.one_to_one]
        masked = [leaf.column.name for leaf in key if leaf.may_merge_values or leaf in refined]
        if len(key) == len(names) and masked:
            message = f"the view has no primary key, because the sql of {listed(masked)} may give rows the same value"
            fix = "If it cannot, as a hash cannot, give it the rule `one_to_one: true`. Or give another primary_key."
            self._job.warn("column-masked", message, fix)
            return []
        if len(key) == len(names):
            return key
        self._job.warn(
            "key-left-out",
            f"the view has no primary key, because part of the key ({listed(names)}) is left out",
            "Hide that column instead, or name another key with a primary_key rule.",
        )
        return []

    def stays_unique(self, key: Sequence[str]) -> bool:
        """Whether the fields of a key's columns tell the rows apart as the stored values do."""
        return not any(leaf and leaf.may_merge_values for leaf in map(self.find, key))

    def _declared_key(self, last_resort: tuple[str, ...]) -> Sequence[str]:
        """Picks a declared key. Of several that would do, the one that the view has stays."""
        table, had = self._job.table, self._previous.key if self._previous else ()
        keys = [key for key in (table.primary_key, *table.other_keys) if key] or [last_resort]
        keys = list(filter(self.stays_unique, keys)) or keys
        return had if had in keys or (had and had == table.merge_key) else keys[0]

    def _want_timeframes(self, leaf: Leaf) -> None:
        job, claim = self._job, leaf.claim
        frames = leaf.options.timeframes or job.config.settings.timeframes
        if leaf.column.grain and not leaf.options.timeframes:
            frames = _no_finer_than(leaf.column.grain, frames, claim.previous)
        if job.grains:
            needed = (job.grains.get(name.lower(), ()) for name in (claim.source, claim.asked or claim.natural))
            claim.asked_timeframes = tuple(sorted(set().union(*needed)))
        claim.timeframes = _fitting(frames + claim.asked_timeframes, claim.kind)
        if leaf.options.timeframes and any(rule.is_exact and rule.options.timeframes for rule in leaf.rules):
            claim.asked_timeframes += frames

    def _go_by_given_name(self, leaf: Leaf) -> None:
        claim = leaf.claim
        if claim.asked and claim.asked != claim.name:
            message = f"a rule names column {shown(claim.source)} {claim.asked}, which another field has"
            self._job.warn("name-taken", f"{message}, so it is {claim.name}", "Rename or exclude the other one too.")
        if claim.name not in (claim.natural, claim.spelled, claim.asked):
            early = leaf.rules
            self._job.flattener.apply_rules(leaf)
            settle_borrowed(leaf, self._job, self._previous)
            refuse_late_naming((rule for rule in leaf.rules if rule not in early), claim.name, claim.source)

    def _mention_misfits(self, leaf: Leaf) -> None:
        name, of = leaf.column.name, leaf.column.type
        if not of.known and not of.truncated:
            problem = f"column {shown(name)} has the unknown type {shown(of.text)}, and is shown as text"
            self._job.warn("unknown-type", problem, "A rule can give it another type and sql.")
        if leaf.options.split and of.kind is not Kind.STRING:
            self._mention_unused("split", leaf)
        if leaf.options.paths and of.kind not in (Kind.STRING, Kind.OTHER):
            self._mention_unused("paths", leaf)

    def _mention_unused(self, option: str, leaf: Leaf) -> None:
        if any(rule.is_exact and getattr(rule.options, option) for rule in leaf.rules):
            message = f"column {shown(leaf.column.name)} is a {leaf.claim.kind}, so it takes no {option}"
            self._job.warn("rule-unused", message)

    def _is_usable(self, leaf: Leaf) -> bool:
        name = leaf.column.name
        if part := unwritable_part(name):
            message = f"column {shown(name)} is left out, because LookML cannot write {part} in SQL"
            self._job.warn("column-skipped", message, "Rename it in the warehouse.")
            return False
        if leaf.behind and leaf.mask != name:
            message = f"{shown(name)} is left out, because it would show what the sql of {shown(leaf.mask)} may mask"
            self._job.warn("column-masked", message, "Give it sql of its own in a rule, or exclude it.")
            return False
        if leaf.within and (part := leaf.withheld_part):
            message = f"{shown(name)} is left out, because it would show {shown(part)}, which is excluded or masked"
            self._job.warn("column-masked", message, "To show the rest of it, give it sql that removes that part.")
            return False
        if why := leaf.column.type.unselectable:
            message = f"column {shown(name)} is left out, because {why}"
            self._job.warn("column-skipped", message, "Unnest it in a view in the warehouse, or exclude it.")
            return False
        if not leaf.column.readable:
            fate = "keeps its fields" if leaf.claim.previous else "is left out"
            message = f"this login may not read column {shown(name)}, which {fate}"
            if self._job.table.readable:  # else that has been said of the whole table
                self._job.warn("column-unreadable", message, "Grant SELECT on it, or exclude it with a rule.")
            return leaf.claim.previous is not None
        return True


def _earlier_columns(leaves: Sequence[Leaf], view: ViewRecord, fold: Callable[[str], str]) -> dict[str, ColumnRecord]:
    """Gives what a view records, by each column's folded name today.

    A new column that takes the field name of one which has gone is that column renamed, and keeps its defaults.
    """
    earlier = {fold(record.column): record for record in view.columns}
    if new := [leaf.claim for leaf in leaves if fold(leaf.claim.source) not in earlier]:
        present = {fold(leaf.claim.source) for leaf in leaves}
        gone = {(record.name, record.kind): record for column, record in earlier.items() if column not in present}
        for claim in new:
            if record := gone.pop((claim.asked or claim.natural, claim.kind), None):
                earlier[fold(claim.source)] = record
    return earlier


def _put_behind_refined_masks(leaves: Sequence[Leaf], masks: Collection[str]) -> None:
    """Marks each new computed column that reads one whose dimension people mask. The verdict reports an old one."""
    claims = (leaf.claim for leaf in leaves)
    masked = {
        each.source for each in claims if (each.previous.name if each.previous else each.asked or each.natural) in masks
    }
    for leaf in (leaf for leaf in leaves if not (leaf.claim.previous or leaf.behind)):
        sources = {part.name for part in leaf.column.expression if isinstance(part, ColumnRef)}
        leaf.behind = min(sources & masked - {leaf.column.name}, default="")


def _only_for_joins(table: Table) -> set[str]:
    """Gives the columns of entities' joins, unless they are the table's key or dbt declares them as dimensions."""
    joining = {name for key in table.foreign_keys if key.is_entity for name in key.columns}
    shown_anyway = (column.name for column in table.columns if column.is_dimension)
    return joining.difference(shown_anyway, table.primary_key or next(iter(table.other_keys), ()))


def is_plain_key(key: Sequence[Leaf]) -> bool:
    """Whether its column's own dimension will do for Looker."""
    return len(key) == 1 and key[0].claim.kind in (Kind.STRING, Kind.NUMBER)


def _no_finer_than(grain: str, frames: tuple[str, ...], had: ColumnRecord | None) -> tuple[str, ...]:
    """Drops the timeframes that a dimension's grain gives no meaning, unless the view has them already."""
    if grain not in _FINER_THAN:
        return frames
    kept = {name.removeprefix(f"{had.name}_") for name in had.dimensions} if had else set()
    fitting = (frame for frame in frames if frame in DATE_TIMEFRAMES and not frame.startswith(_FINER_THAN[grain]))
    return tuple(filter(kept.union(fitting).__contains__, frames)) or (grain.replace("day", "date"),)


@cache
def _fitting(frames: tuple[str, ...], kind: Kind) -> tuple[str, ...]:
    return tuple(frame for frame in dict.fromkeys(frames) if kind is Kind.TIMESTAMP or frame in DATE_TIMEFRAMES) or (
        "date",
    )
