"""Chooses an explore's joins from declared foreign keys, and writes their conditions."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from lookgen.catalog import Kind
from lookgen.findings import Finding
from lookgen.lookml.record import ColumnRecord, Link, ViewRecord
from lookgen.lookml.relations import as_of_moment
from lookgen.lookml.spelling import hashed, lookml_name
from lookgen.selection import path_matches
from lookgen.sql import SqlSyntax
from lookgen.text import listed, shown


class _LeftOutError(Exception):
    """The message says why."""


class ViewIndex:
    def __init__(self, records: Iterable[ViewRecord], sql: SqlSyntax) -> None:
        self._sql = sql
        self._by_name: defaultdict[str, list[ViewRecord]] = defaultdict(list)
        for record in records:
            for name in {record.view, record.table.table.lower()}:
                self._by_name[name].append(record)

    def target_of(self, link: Link) -> ViewRecord:
        if isinstance(link.target, str):  # a rule's: a view, or a table
            named = self._by_name.get(link.target.rpartition(".")[2].lower(), [])
            found = [record for record in named if record.view == link.target]
            found = found or [record for record in named if path_matches(link.target, record.table)]
        else:
            named, parts = self._by_name.get(link.target.table.lower(), []), [p.lower() for p in link.target if p]
            found = [record for record in named if self._sql.identity(record.table) == self._sql.identity(link.target)]
            found = found or [record for record in named if [p.lower() for p in record.table[-len(parts) :]] == parts]
        if len(found) != 1:
            problem = "several tables are called" if found else "there is no generated view of"
            raise _LeftOutError(f"{problem} {shown(link.target) if link.target else 'the table that it refers to'}")
        return found[0]


@dataclass(eq=False)
class Join:
    """With no parent, it stands for the explore's own view."""

    view: ViewRecord
    parent: "Join | None" = None
    link: Link | None = None
    pairs: tuple[tuple[ColumnRecord, ColumnRecord], ...] = ()
    key: str = ""  # the way to it, which is what its name stays with
    name: str = ""
    sql_on: str = ""
    relationship: str = "many_to_one"
    moment: str | None = ""  # when versions must be valid: SQL, "" for now, or None for during the base's version

    def field(self, name: str) -> str:
        return f"${{{self.name}.{name}}}"

    def value(self, column: ColumnRecord) -> str:
        return self.field(_value_field(column))


class JoinPlanner:
    def __init__(self, base: ViewRecord, index: ViewIndex, earlier: Mapping[str, str], sql: SqlSyntax) -> None:
        """`earlier` maps the keys of the joins that the explore has now to their names."""
        self._base = Join(base, name=base.view, moment=None if base.history else "")
        self._index, self._earlier, self._sql = index, earlier, sql
        self._taken = {*earlier.values(), *(view.view for view in base.all_views)}
        self.findings: list[Finding] = []

    def plan(self, depth: int) -> list[Join]:
        joins: list[Join] = []
        level = [self._base]
        for distance in range(depth):
            found = [join for parent in level for link in parent.view.links if (join := self._follow(parent, link))]
            ways = Counter(join.view.view for join in (self._base, *joins, *found))
            # Past the first step, a table that several ways lead to would bury the explore in lookalikes.
            level = [join for join in found if distance == 0 or ways[join.view.view] == 1 or join.key in self._earlier]
            for join in sorted(level, key=lambda join: not (join.link and join.link.name)):
                join.name = self._name(join, is_only_way=ways[join.view.view] == 1)
                self._write_condition(join)
            joins += sorted(level, key=lambda join: join.name)
        return joins

    def _follow(self, parent: Join, link: Link) -> Join | None:
        try:
            target = self._index.target_of(link)
            pairs = _pairs(parent.view, link, target)
            for view, names in ((target, _validity(target)), (parent.view, [link.at] * bool(link.at))):
                _columns(view, names)
            if target.history and parent.moment is None:
                _columns(self._base.view, _validity(self._base.view))
        except _LeftOutError as reason:
            if parent is self._base:
                message = f"the join on {listed(link.columns)} is left out, because {reason}"
                self.findings.append(Finding("join-skipped", message, place=str(parent.view.table)))
            return None
        step = f"{','.join(sorted(own.name for own, _ in pairs))}>{target.view}"
        return Join(target, parent, link, pairs, f"{parent.key}/{step}{f':{link.name}' * bool(link.name)}".lstrip("/"))

    def _name(self, join: Join, *, is_only_way: bool) -> str:
        if join.key in self._earlier:
            return self._earlier[join.key]
        view = join.view.view
        stem = "_".join(own.name for own, _ in join.pairs).removesuffix("_id").removesuffix("_key")
        # The view's name stays in it, so that it is never a bare word of SQL such as `order`.
        by_column = stem if stem.endswith(f"_{view}") else f"{stem}_{view}"
        asked = join.link.name if join.link and join.parent is self._base else ""
        parent = join.parent.name if join.parent else ""
        names = [
            asked,
            view if is_only_way or stem == view else "",
            by_column,
            f"{parent}_{by_column}",
            *hashed(view, join.key),
        ]
        name = next(name for each in names if each and (name := lookml_name(each, "join")) not in self._taken)
        self._taken.add(name)
        return name

    def _write_condition(self, join: Join) -> None:
        parent, link = join.parent or self._base, join.link
        conditions = [f"{parent.value(own)} = {join.value(theirs)}" for own, theirs in join.pairs]
        join.moment = self._instant(parent, link.at) if link and link.at else parent.moment
        if history := join.view.history:
            conditions += self._version_conditions(join)
            conditions += [join.field(history.is_live)] if history.is_live and join.moment != "" else []
        if partition := join.view.partition:
            # In the condition and not in WHERE, which would drop the rows that find no match.
            value = join.value(_columns(join.view, [partition.column])[0])
            guard = f"{{% condition {join.name}.{partition.filter} %}} {value} {{% endcondition %}}"
            conditions.append(guard if partition.filter else f"{value} IS NOT NULL")
        join.sql_on = "\n  AND ".join(conditions)

    def _version_conditions(self, join: Join) -> list[str]:
        base = self._base
        if join.moment == "":
            return [_is_current(join)]
        if join.moment:
            return self._valid_at(join, join.moment)
        join.relationship = "many_to_many"
        (start, end), (base_start, base_end) = (
            [self._instant(each, name) for name in _validity(each.view)] for each in (join, base)
        )
        names = base.view.history
        is_current, as_of = (f"{base.name}.{name}" for name in ((names.is_current, names.as_of) if names else ("", "")))
        return [
            f"({base_end} IS NULL OR {start} < {base_end})",
            f"({end} IS NULL OR {base_start} < {end})",
            # Where the base shows one version of each entity, so must this, or its rows would double.
            f"{{% if {as_of}._is_filtered %}} {' AND '.join(self._valid_at(join, as_of_moment(as_of)))}\n"
            f"    {{% else %}} (NOT {_is_current(base)} OR {{% condition {is_current} %}} {_is_current(join)} "
            "{% endcondition %}) {% endif %}",
        ]

    def _valid_at(self, join: Join, moment: str) -> list[str]:
        start, end = (self._instant(join, name) for name in _validity(join.view))
        return [f"{start} <= {moment}", f"({_is_current(join)} OR {end} > {moment})"]

    def _instant(self, join: Join, name: str) -> str:
        (column,) = _columns(join.view, [name])
        return self._sql.parse_type(column.type).instant.format(join.value(column))


def _is_current(join: Join) -> str:
    return join.field(join.view.history.is_current if join.view.history else "")


def _validity(view: ViewRecord) -> list[str]:
    return [view.history.valid_from, view.history.valid_to] if view.history else []


def _pairs(view: ViewRecord, link: Link, target: ViewRecord) -> tuple[tuple[ColumnRecord, ColumnRecord], ...]:
    entity = target.history.entity if target.history else ()
    own, theirs = _columns(view, link.columns), _columns(target, link.target_columns or entity or target.key)
    if len(own) != len(theirs):
        raise _LeftOutError(f"it does not match a key of {target.view}")
    names = {column.column for column in theirs}
    if not any(key and names >= set(key) for key in (entity, target.key, *target.unique)):
        raise _LeftOutError(f"{listed(sorted(names))} is not known to be unique in {target.view}, so rows could double")
    if target.partition:
        _columns(target, [target.partition.column])
    return tuple(zip(own, theirs, strict=True))


def _columns(view: ViewRecord, names: Collection[str]) -> list[ColumnRecord]:
    found = []
    for name in names:
        column = view.column(name)
        if column is None:
            raise _LeftOutError(f"{view.view} has no field for {shown(name)}")
        if _value_field(column) not in column.dimensions:
            raise _LeftOutError(f"{view.view} has no field {_value_field(column)}")
        found.append(column)
    return found


def _value_field(column: ColumnRecord) -> str:
    if not column.kind.is_time:
        return column.name
    use_date = column.kind is Kind.DATE and f"{column.name}_raw" not in column.dimensions
    return f"{column.name}_{'date' if use_date else 'raw'}"
