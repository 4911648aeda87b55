"""Settles what becomes of a column that arrives in a table which already has its view."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from lookgen.findings import Finding, Severity
from lookgen.generation.views.job import Refined, TableJob, WrittenField
from lookgen.generation.views.leaves import Leaf
from lookgen.generation.views.protection import protects
from lookgen.plumbing.text import counted, listed, shown
from lookgen.settings.options import ColumnOptions, NewColumnPolicy, TableOptions
from lookgen.settings.writing import rule_text
from lookgen.stored.ledger import How, digest, key_of
from lookgen.stored.record import ARRIVED_HIDDEN, ColumnRecord, ViewRecord


class ArrivingColumns:
    """Admits the new columns of one view. One that gets no field is not recorded, and is new again on the next run."""

    def __init__(
        self, job: TableJob, previous: ViewRecord | None, earlier: Mapping[str, ColumnRecord], refined: Refined
    ) -> None:
        """Starts on one view. `earlier` are the columns of `previous`, by their folded names."""
        self._job, self._previous, self._earlier, self._refined = job, previous, earlier, refined
        self._policy = job.options.new_columns or job.config.settings.new_columns
        self._fold = job.config.sql.fold_column

    def admitted(self, leaves: list[Leaf]) -> list[Leaf]:
        """Leaves out the new columns that people have written a field for, and those that wait to be named."""
        if self._previous is None:
            return leaves
        new = [leaf for leaf in leaves if self._fold(leaf.claim.source) not in self._earlier]
        theirs = {leaf for leaf in new if self._is_left_to_people(leaf)}
        asking = (leaf for leaf in new if leaf not in theirs) if self._policy is NewColumnPolicy.ASK else ()
        waiting = [leaf for leaf in asking if self._is_later(leaf) and not self._is_asked_for(leaf)]
        if waiting:
            self._mention_waiting(waiting)
        left_out = theirs.union(waiting)
        return [leaf for leaf in leaves if leaf not in left_out] if left_out else leaves

    def hide_unnamed(self, leaves: Sequence[Leaf]) -> None:
        """Hides each column that arrives hidden or once did, unless a person has named it. Leaves have their names."""
        for leaf in leaves:
            if had := self._earlier.get(self._fold(leaf.claim.source)):
                arrived_hidden = ARRIVED_HIDDEN in had.flags
            else:
                arrived_hidden = self._policy is not NewColumnPolicy.SHOW and self._is_later(leaf)
            if (arrived_hidden or leaf.is_unasked) and not self._is_shown(leaf):
                leaf.claim.flags += (ARRIVED_HIDDEN,) * arrived_hidden
                leaf.options, leaf.is_unasked = _hidden(leaf.options), True
            else:
                leaf.is_unasked = False

    def _is_later(self, leaf: Leaf) -> bool:
        """Whether a column that the view lacks is new to the table, and was not just excluded until now."""
        return self._previous is not None and digest(leaf.column.name) not in self._once_excluded

    @cached_property
    def _once_excluded(self) -> set[str]:
        entry = self._job.config.ledger.entries.get(key_of(self._previous.table)) if self._previous else None
        present = (each for each in (entry.columns if entry else ()) if not each.is_gone)
        return {each.column for each in present if each.how in (How.EXCLUDED, How.OMITTED)}

    def _is_asked_for(self, leaf: Leaf) -> bool:
        name = leaf.claim.asked or leaf.claim.natural
        return self._is_named_by_rule(leaf) or any(not each.has_sql for each in self._refined.fields.get(name, ()))

    def _is_shown(self, leaf: Leaf) -> bool:
        written = self._refined.fields.get(leaf.claim.name, ())
        return self._is_named_by_rule(leaf) or any(not each.is_hidden for each in written)

    def _is_named_by_rule(self, leaf: Leaf) -> bool:
        """Whether a rule names the leaf. One for a struct names its members only until one of them is in sight."""
        name = leaf.column.name.lower()
        if leaf.column.expression or not self._named_by_table.isdisjoint((name, leaf.claim.natural)):
            return True
        if any((rule.is_exact or rule.key.lower() == name) and rule not in leaf.inherited for rule in leaf.rules):
            return True
        for end in range(1, len(leaf.path)):
            outer = ".".join(leaf.path[:end]).lower()
            if outer in self._in_sight:
                if any(rule.options.paths for rule in leaf.inherited):  # which lists this path of a JSON column
                    return True
            elif any(rule.key.lower() in (outer, leaf.path[end - 1].lower()) for rule in leaf.inherited) and not any(
                each.startswith(f"{outer}.") for each in self._in_sight
            ):
                return True
        return False

    @cached_property
    def _in_sight(self) -> set[str]:
        return {each.column.lower() for each in self._earlier.values() if ARRIVED_HIDDEN not in each.flags}

    @cached_property
    def _named_by_table(self) -> set[str]:
        return {name.lower() for name in _columns_named_by(self._job.options)}.union(self._job.grains)

    def _is_left_to_people(self, leaf: Leaf) -> bool:
        """Whether a field of theirs just selects the column, under a name that its generated field would take."""
        claim, column = leaf.claim, leaf.column.name.lower()
        name = claim.asked or claim.natural
        names = {name, *(f"{name}_{frame}" for frame in claim.timeframes)}
        found = [each for each in self._refined.selecting.get(column, ()) if not names.isdisjoint(each.names)]
        is_needed = column in self._named_by_table or leaf.column.name in self._job.table.primary_key
        if not found or is_needed or protects(leaf.options):  # which a person then has to settle, as a collision
            return False
        if all(each.heir for each in found):
            self._mention_heir(leaf, found[0])
        return True

    def _mention_heir(self, leaf: Leaf, field: WrittenField) -> None:
        message = f"column {shown(leaf.column.name)} gets no field, because view {field.heir} has its own for it"
        fix = "To have it in the generated view too, remove that field's sql, or give the column a name in a rule."
        place = str(self._job.table.name)
        self._job.findings.append(Finding("column-handwritten", message, fix, place, severity=Severity.NOTE))

    def _mention_waiting(self, leaves: Sequence[Leaf]) -> None:
        names = [leaf.column.name for leaf in leaves]
        rule = rule_text(self._job.table.name, "hidden: false", names)
        self._job.warn(
            "column-waiting",
            f"{counted(len(names), 'new column')} will get no field until named: {listed(names, None)}",
            f"To publish, add the rule {rule}. To leave one out for good, give it `exclude: true`.",
        )


def _columns_named_by(options: TableOptions) -> Iterator[str]:
    yield from options.primary_key[0] if options.primary_key else ()
    for join, _ in (options.joins or {}).values():
        yield from (*join.columns, join.at)
    if history := options.history and options.history[0]:
        yield from (history.valid_from, history.valid_to, *history.entity, history.deleted)


@lru_cache(maxsize=1024)
def _hidden(options: ColumnOptions) -> ColumnOptions:
    return replace(options, parameters={**options.parameters, "hidden": True}, measures=())
