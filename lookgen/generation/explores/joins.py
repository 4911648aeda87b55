"""Chooses an explore's joins from declared foreign keys, and writes their conditions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto

from msgspec import Struct

from lookgen.catalog import Kind, TableName, Type
from lookgen.catalog.selection import path_matches
from lookgen.findings import Finding
from lookgen.generation.views.history import Period, as_of_moment
from lookgen.lookml.spelling import hashed, lookml_name
from lookgen.plumbing.text import listed, shown
from lookgen.stored.record import ColumnRecord, HistoryRecord, Link, ViewRecord
from lookgen.warehouse.syntax import SqlSyntax


class _LeftOutError(Exception):
    """A join cannot be made, and the message says why."""


class ViewIndex:
    def __init__(self, records: Iterable[ViewRecord], kept: Mapping[TableName, str], sql: SqlSyntax) -> None:
        self._sql, self._kept = sql, kept
        self._by_name: defaultdict[str, list[ViewRecord]] = defaultdict(list)
        self.by_model: dict[str, ViewRecord] = {}
        for record in records:
            self.by_model[record.id] = record
            for name in {record.view, record.alias, record.table.table.lower()}:
                self._by_name[name].append(record)

    def is_peoples(self, link: Link) -> bool:
        """Whether a rule leaves the table that it leads to to a hand-written view, whose joins people write."""
        target = link.target if isinstance(link.target, str) else str(link.target)
        return any(target == view or path_matches(target, table) for table, view in self._kept.items())

    def target_of(self, link: Link) -> ViewRecord:
        if isinstance(link.target, str):  # a rule's: a view, or a table
            named = self._by_name.get(link.target.rpartition(".")[2].lower(), [])
            found = [record for record in named if link.target in (record.view, record.alias)]
            found = found or [record for record in named if path_matches(link.target, record.table)]
        else:
            named, parts = self._by_name.get(link.target.table.lower(), []), [p.lower() for p in link.target if p]
            found = [record for record in named if self._sql.identity(record.table) == self._sql.identity(link.target)]
            found = found or [record for record in named if [p.lower() for p in record.table[-len(parts) :]] == parts]
        if len(found) != 1:
            problem = "several tables are called" if found else "there is no generated view of"
            raise _LeftOutError(f"{problem} {shown(link.target) if link.target else 'the table that it refers to'}")
        return found[0]


class When(Enum):
    """Says which versions of a history table are meant, unless SQL gives a time."""

    NOW = auto()
    DURING_BASE = auto()  # those that overlap the version of the explore's own view


class Join(Struct, eq=False):
    """Holds one join of an explore. With no parent, it stands for the explore's own view."""

    view: ViewRecord
    parent: "Join | None" = None
    pairs: tuple[tuple[ColumnRecord, ColumnRecord], ...] = ()
    key: str = ""  # the way to it, which is what its name stays with
    asked: str = ""  # the name that the base's rule gives it
    when: When | str = When.NOW
    name: str = ""
    sql_on: str = ""
    relationship: str = "many_to_one"

    def field(self, name: str) -> str:
        return f"${{{self.name}.{name}}}"

    def value(self, column: ColumnRecord) -> str:
        return self.field(_value_field(column))

    def histories(self) -> Iterator[tuple["Join", HistoryRecord]]:
        """Yields the histories that are read at this join's time: its own, then those that lead to it."""
        if self.view.history:
            yield self, self.view.history
        if self.parent and self.parent.when == self.when:
            yield from self.parent.histories()


class JoinPlanner:
    def __init__(self, base: ViewRecord, index: ViewIndex, earlier: Mapping[str, str], sql: SqlSyntax) -> None:
        """Starts on one explore. `earlier` maps the keys of the joins that it has now to their names."""
        self._base = Join(base, name=base.alias, when=When.DURING_BASE if base.history else When.NOW)
        self._index, self._earlier, self._sql = index, earlier, sql
        self._taken = {view.alias for view in base.all_views}
        self.findings: list[Finding] = []

    def plan(self, depth: int) -> list[Join]:
        joins: list[Join] = []
        level = [self._base]
        for distance in range(depth):
            found = [join for parent in level for link in parent.view.links if (join := self._follow(parent, link))]
            ways = Counter(join.view.view for join in (self._base, *joins, *found))
            # Past the first step, a table that several ways lead to would bury the explore in lookalikes.
            level = [join for join in found if distance == 0 or ways[join.view.view] == 1 or join.key in self._earlier]
            for join in sorted(level, key=lambda join: (join.key not in self._earlier, not join.asked)):
                join.name = self._name(join, is_only_way=ways[join.view.view] == 1)
                self._taken.add(join.name)
                self._write_condition(join)
            joins += sorted(level, key=lambda join: join.name)
        return joins

    def _follow(self, parent: Join, link: Link) -> Join | None:
        try:
            target = self._index.target_of(link)
            pairs, when = _pairs(parent.view, link, target), self._when(parent, link)
            _require_fields(target, [*_validity(target), *([target.partition.column] if target.partition else [])])
            if target.history and when is When.DURING_BASE:
                _require_fields(self._base.view, _validity(self._base.view))
        except _LeftOutError as reason:
            if parent is self._base and not self._index.is_peoples(link):
                self._warn("join-skipped", f"the join on {listed(link.columns)} is left out, because {reason}")
            return None
        step = link.name or f"{','.join(sorted(own.name for own, _ in pairs))}>{target.alias}"
        if parent is self._base:
            return Join(target, parent, pairs, step, link.name, when)
        return Join(target, parent, pairs, f"{parent.name}/{step}", "", when)

    def _when(self, parent: Join, link: Link) -> When | str:
        if not link.at:
            return parent.when
        if not _column(parent.view, link.at).kind.is_time:
            raise _LeftOutError(f"{shown(link.at)} is not a date or a time")
        return self._instant(parent, link.at)

    def _name(self, join: Join, *, is_only_way: bool) -> str:
        if (earlier := self._earlier.get(join.key)) and earlier not in self._taken:
            return earlier
        if join.asked and join.asked not in self._taken:
            return join.asked
        view, parent = join.view.alias, join.parent or self._base
        stem = "_".join(own.name for own, _ in join.pairs).removesuffix("_id").removesuffix("_key")
        by_column = stem if stem.endswith(f"_{view}") else f"{stem}_{view}"
        names = [view] * (is_only_way or stem == view) + [
            by_column,
            f"{parent.name}_{by_column}",
            *hashed(view, join.key),
        ]
        # The name of a join that goes is not handed on, except by a rule.
        taken = self._taken.union(self._earlier.values())
        name = next(name for each in names if (name := lookml_name(each, "join")) not in taken)
        if join.asked:
            self._warn(
                "name-taken", f"a rule names a join {join.asked}, which is taken in the explore, so it is {name}"
            )
        return name

    def _write_condition(self, join: Join) -> None:
        parent = join.parent or self._base
        conditions = [f"{parent.value(own)} = {join.value(theirs)}" for own, theirs in join.pairs]
        if history := join.view.history:
            conditions += self._version_conditions(join, history)
        if partition := join.view.partition:
            value = join.value(_column(join.view, partition.column))
            conditions.append(self._sql.every_partition(value))
            if partition.filter:
                # In the condition and not in WHERE, which would drop the rows that find no match.
                conditions.append(f"{{% condition {join.name}.{partition.filter} %}} {value} {{% endcondition %}}")
        join.sql_on = "\n  AND ".join(conditions)

    def _version_conditions(self, join: Join, history: HistoryRecord) -> list[str]:
        """Gives the conditions that pick a version.

        The join's own as_of filter comes first, so that WHERE drops no row.
        """
        histories = list(join.histories())
        # A join on more than the entity's key has already picked one version.
        if {theirs.column for _, theirs in join.pairs} != set(history.entity):
            return [_first_filtered([self._as_of(join, join, history)], ["1 = 1"])]
        branches = [self._as_of(join, each, its) for each, its in histories]
        if isinstance(join.when, str):
            return [_first_filtered(branches, self._valid_at(join, join.when))]
        if join.when is When.DURING_BASE:
            join.relationship = "many_to_many"
            branches.append(self._during(join, [each for each, _ in histories[1:]]))
        return [_first_filtered(branches, [_is_current(join)])]

    def _as_of(self, join: Join, owner: Join, history: HistoryRecord) -> tuple[str, list[str]]:
        as_of = f"{owner.name}.{history.as_of}"
        moment = as_of_moment(as_of, self._type(owner, history.valid_from))
        start = _column(join.view, _validity(join.view)[0])
        return as_of, self._valid_at(join, self._sql.comparable(moment, start.type, start.kind))

    def _during(self, join: Join, others: list[Join]) -> tuple[str, list[str]]:
        """Gives conditions for the versions that overlap the `others`, which end with the explore's own view."""
        base = self._base
        filtered = f"{base.name}.{base.view.history.is_current if base.view.history else ''}"
        overlaps = [part for other in others for part in self._period(join).overlaps(self._period(other))]
        # Where the base shows one version of each entity, so must this, or its rows would double.
        like_base = f"{{% condition {filtered} %}} {_is_current(join)} {{% endcondition %}}"
        return filtered, [*overlaps, f"(NOT {_is_current(base)} OR {like_base})", *_is_live(join)]

    def _valid_at(self, join: Join, moment: str) -> list[str]:
        return [*self._period(join).covers(moment), *_is_live(join)]

    def _period(self, join: Join) -> Period:
        start, end = _validity(join.view)
        never = join.view.history.never if join.view.history else ""
        never_ends = self._sql.never_ends(join.value(_column(join.view, end)), never)
        return Period(self._instant(join, start), self._instant(join, end), never_ends)

    def _instant(self, join: Join, name: str) -> str:
        return self._type(join, name).instant.format(join.value(_column(join.view, name)))

    def _type(self, join: Join, name: str) -> Type:
        return self._sql.parse_type(_column(join.view, name).type)

    def _warn(self, code: str, message: str) -> None:
        self.findings.append(Finding(code, message, place=str(self._base.view.table)))


def _first_filtered(branches: list[tuple[str, list[str]]], otherwise: list[str]) -> str:
    """Writes Liquid for the conditions that go with the first of these fields that the query filters on."""
    tags = [f"{'elsif' if place else 'if'} {field}._is_filtered" for place, (field, _) in enumerate(branches)]
    bodies = ("\n      AND ".join(conditions) for conditions in (*(each for _, each in branches), otherwise))
    lines = (f"{{% {tag} %}} {body}" for tag, body in zip([*tags, "else"], bodies, strict=True))
    return "\n    ".join(lines) + " {% endif %}"


def _is_live(join: Join) -> list[str]:
    history = join.view.history
    return [join.field(history.is_live)] if history and history.is_live else []


def _is_current(join: Join) -> str:
    return join.field(join.view.history.is_current if join.view.history else "")


def _validity(view: ViewRecord) -> list[str]:
    return [view.history.valid_from, view.history.valid_to] if view.history else []


def _pairs(view: ViewRecord, link: Link, target: ViewRecord) -> tuple[tuple[ColumnRecord, ColumnRecord], ...]:
    entity = target.history.entity if target.history else ()
    # A rule means the entity, and a declared key the primary key.
    defaults = (entity, target.key) if link.name else (target.key, entity)
    wanted = link.target_columns or next((key for key in defaults if len(key) == len(link.columns)), ())
    if len(wanted) != len(link.columns):
        raise _LeftOutError(f"it does not match a key of {target.view}")
    own, theirs = [_column(view, name) for name in link.columns], [_column(target, name) for name in wanted]
    names = {column.column for column in theirs}
    if names != set(entity) and not any(key and names >= set(key) for key in (target.key, *target.unique)):
        raise _LeftOutError(f"{listed(sorted(names))} is not known to be unique in {target.view}, so rows could double")
    return tuple(zip(own, theirs, strict=True))


def _require_fields(view: ViewRecord, names: Iterable[str]) -> None:
    for name in names:
        _column(view, name)


def _column(view: ViewRecord, name: str) -> ColumnRecord:
    column = view.column(name)
    if column is None:
        raise _LeftOutError(f"{view.view} has no field for {shown(name)}")
    if _value_field(column) not in column.dimensions:
        raise _LeftOutError(f"{view.view} has no field {_value_field(column)}")
    return column


def _value_field(column: ColumnRecord) -> str:
    if not column.kind.is_time:
        return column.name
    use_date = column.kind is Kind.DATE and f"{column.name}_raw" not in column.dimensions
    return f"{column.name}_{'date' if use_date else 'raw'}"
