"""Settles which of a view's leaves get fields, and under what names."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from operator import attrgetter

from lookgen.catalog import Kind, Table
from lookgen.errors import SettingsError
from lookgen.findings import Finding
from lookgen.lookml.escape import unwritable_part
from lookgen.lookml.field_names import ColumnClaim, Namespace, name_columns
from lookgen.lookml.leaves import Flattener, Leaf
from lookgen.lookml.record import ColumnRecord, ViewRecord
from lookgen.lookml.rulebook import is_exact, refuse_late_naming
from lookgen.lookml.spelling import group_name
from lookgen.lookml.style import Style
from lookgen.settings.parameters import DATE_TIMEFRAMES
from lookgen.settings.rules import Rule
from lookgen.text import listed, shown

_TIME_IN_NUMBER = {"epoch": Kind.TIMESTAMP, "yyyymmdd": Kind.DATE}


@dataclass
class TableJob:
    """What the views of one table share."""

    table: Table
    rules: Sequence[Rule]
    style: Style
    flattener: Flattener
    grains: dict[str, set[str]]  # timeframes that roll-ups need, by lower-case column or group
    findings: list[Finding] = field(default_factory=list)

    def warn(self, code: str, message: str, fix: str = "") -> None:
        self.findings.append(Finding(code, message, fix, str(self.table.name)))

    def last_rule(self, key: str) -> Rule | None:
        return next((rule for rule in reversed(self.rules) if key in rule.says), None)


class Columns:
    def __init__(self, job: TableJob, leaves: list[Leaf], previous: ViewRecord | None) -> None:
        self._job, self.all, self._previous = job, leaves, previous
        fold = job.style.sql.fold_column
        earlier = {fold(record.column): record for record in previous.columns} if previous else {}
        wanted = []
        for leaf in leaves:
            column = leaf.column
            self._before_naming(leaf, earlier.get(fold(column.name)) if earlier else None)
            if not (leaf.says and leaf.says.get("exclude")) and (
                (column.readable and column.name.isidentifier()) or self._usable(leaf)
            ):
                wanted.append(leaf)
        self.space: Namespace = name_columns([leaf.claim for leaf in wanted], previous)
        for leaf in wanted:
            if job.flattener.has_rules:
                self._check_rules(leaf)
            if not (of := leaf.column.type).known and not of.truncated:
                problem = f"column {shown(leaf.column.name)} has the unknown type {shown(of.text)}"
                job.warn("unknown-type", f"{problem}, and is shown as text", "A rule can give it another type and sql.")
        self.included = sorted(wanted, key=attrgetter("claim.name"))

    def find(self, name: str) -> Leaf | None:
        """By its source name, or else in any letter case, or by its field's name."""
        for leaf in self.all:
            if leaf.column.name == name:
                return leaf
        return next((leaf for leaf in self.all if name.lower() in (leaf.column.name.lower(), leaf.claim.name)), None)

    def named_by(self, rule: Rule, key: str, names: Sequence[str]) -> list[Leaf] | None:
        """None if the table lacks one of them, as one that a glob matches may."""
        found = [self.find(name) for name in names]
        for name, leaf in zip(names, found, strict=True):
            if leaf is None and is_exact(rule):
                raise SettingsError(
                    f"{rule.where}: {key} names {shown(name)}, but {shown(self._job.table.name)} has no such column. "
                    f"It has: {listed([leaf.column.name for leaf in self.all], 20)}."
                )
        return [leaf for leaf in found if leaf] if all(found) else None

    def key(self, last_resort: tuple[str, ...]) -> list[Leaf]:
        """The key that a rule gives, else a declared one. Never a guess, and never part of one."""
        rule = self._job.last_rule("primary_key")
        by_rule = self.named_by(rule, "primary_key", rule.says["primary_key"]) if rule else None
        names = self._declared_key(last_resort) if by_rule is None else [leaf.column.name for leaf in by_rule]
        key = [leaf for leaf in map(self.find, names) if leaf and leaf.claim.name]
        if len(key) == len(names):
            return key
        self._job.warn(
            "key-left-out",
            f"the view has no primary key, because part of the key ({listed(names)}) is left out",
            "Hide that column instead, or name another key with a primary_key rule.",
        )
        return []

    def _declared_key(self, last_resort: tuple[str, ...]) -> Sequence[str]:
        """Of several that would do, the one that the view has stays."""
        table, had = self._job.table, self._previous.key if self._previous else ()
        keys = [key for key in (table.primary_key, *table.other_keys) if key] or [last_resort]
        return had if had in keys else keys[0]

    def _before_naming(self, leaf: Leaf, previous: ColumnRecord | None) -> None:
        column, job, says = leaf.column, self._job, leaf.says
        if says and column.type.kind is Kind.NUMBER and says.get("datatype") in _TIME_IN_NUMBER:
            column = leaf.column = column.of_type(replace(column.type, kind=_TIME_IN_NUMBER[says["datatype"]]))
        kind, natural = column.type.kind, leaf.spelled
        if kind.is_time:
            natural = group_name(natural, job.style.settings.time_suffixes)
            job.flattener.apply_rules(leaf, natural)
        if previous and previous.kind.is_time != kind.is_time:
            previous = None
        claim = leaf.claim = ColumnClaim(column.name, kind, leaf.spelled, natural, previous)
        if leaf.says and "name" in leaf.says:
            claim.asked = leaf.says["name"]
            job.flattener.apply_rules(leaf, natural, leaf.says["name"])
        if kind.is_time:
            frames = leaf.says.get("timeframes", job.style.settings.timeframes)
            if job.grains:
                needed = (job.grains.get(name.lower(), ()) for name in (column.name, claim.asked or natural))
                frames += tuple(sorted(set().union(*needed)))
            claim.timeframes = _fitting(frames, kind)

    def _check_rules(self, leaf: Leaf) -> None:
        claim = leaf.claim
        if claim.asked and claim.asked != claim.name:
            message = f"a rule names column {shown(claim.source)} {claim.asked}, which another field has"
            self._job.warn("name-taken", f"{message}, so it is {claim.name}", "Rename or exclude the other one too.")
        if claim.name not in (claim.natural, claim.spelled, claim.asked):
            early = leaf.rules
            self._job.flattener.apply_rules(leaf, claim.natural, claim.asked or "", claim.name)
            refuse_late_naming(leaf.rules, early, claim.name, claim.source)
        for key, kinds in (("split", (Kind.STRING,)), ("paths", (Kind.STRING, Kind.OTHER))):
            if claim.kind not in kinds and any(
                key in rule.says and is_exact(rule) for rule in leaf.rules if key in leaf.says
            ):
                self._job.warn("rule-unused", f"column {shown(claim.source)} is a {claim.kind}, so it takes no {key}")

    def _usable(self, leaf: Leaf) -> bool:
        name = leaf.column.name
        if part := unwritable_part(name):
            message = f"column {shown(name)} is left out, because LookML cannot write {part} in SQL"
            self._job.warn("column-skipped", message, "Rename it in the warehouse.")
            return False
        if not leaf.column.readable:
            fate = "keeps its fields" if leaf.claim.previous else "is left out"
            message = f"this login may not read column {shown(name)}, which {fate}"
            self._job.warn("column-unreadable", message, "Grant SELECT on it, or exclude it with a rule.")
            return leaf.claim.previous is not None
        return True


@cache
def _fitting(frames: tuple[str, ...], kind: Kind) -> tuple[str, ...]:
    return tuple(frame for frame in dict.fromkeys(frames) if kind is Kind.TIMESTAMP or frame in DATE_TIMEFRAMES) or (
        "date",
    )
