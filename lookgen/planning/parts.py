"""Splits a plan by view, into what can merge now and what has to wait."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from lookgen.analysis.holds import holds_for, is_held
from lookgen.catalog import TableName
from lookgen.findings import Severity
from lookgen.findings.codes import NOT_BREAKAGE
from lookgen.planning.plan import Plan
from lookgen.result.changes import ChangeKind
from lookgen.stored.ledger import FORMAT, Entry, Ledger, TableShape, digests, key_of
from lookgen.stored.record import ExploreRecord, Record, ViewRecord

_MOST_TRIALS = 40  # each is a whole check, and a fault such as an unreadable file fails them all


def records_of(plan: Plan, path: str) -> list[Record]:
    """Lists the records of a file before and after the plan."""
    old, new = plan.project.records.get(path), plan.writes.get(path)
    return [each for each in (old, new and new.record) if each]


def files_of(plan: Plan) -> list[str]:
    """Lists the files that a plan writes or deletes: the views, and then the explores."""
    return sorted([*plan.writes, *plan.deletes], key=lambda path: (_is_explore(plan, path), path))


def held_files(plan: Plan, merge_removals: bool) -> set[str]:
    """Finds the files of a checked plan that a hold is about. It cannot always be told which file causes a fault."""
    held = [change for change in plan.changes if is_held(change, merge_removals) or change.adds_fault]
    views = {each.explore or each.view for each in held}
    schemas = {each.after for each in held if each.kind is ChangeKind.SCHEMA_ADDED}
    places = {each.place for each in plan.findings if each.severity is Severity.ERROR and each.code not in NOT_BREAKAGE}

    def is_meant(record: Record) -> bool:
        if isinstance(record, ExploreRecord):
            return record.view in views or record.alias in views
        schema = str(TableName(*record.table[:2], ""))
        return schema in schemas or str(record.table) in places or any(each.view in views for each in record.all_views)

    return {path for path in files_of(plan) if path in places or any(map(is_meant, records_of(plan, path)))}


def free_of(plan: Plan, waiting: Collection[str]) -> list[list[str]]:
    """Lists the files that neither wait nor depend on one that does, in groups that must merge together."""
    groups = [group for group in _groups(plan) if not any(path in waiting for path in group)]
    free = {path for group in groups for path in group}
    stuck = {
        record.view
        for path in files_of(plan)
        if path not in free
        for record in records_of(plan, path)
        if isinstance(record, ViewRecord)
    }
    return [group for group in groups if stuck.isdisjoint(_explored(plan, group[0]))]


def has_news_for_the_ledger(plan: Plan) -> bool:
    """Whether the ledger has something to remember, even if every file waits."""
    return _part(plan, []).ledger is not None


def harmless_part(plan: Plan, waiting: Collection[str], check: Callable[[Plan], None], merge_removals: bool) -> Plan:
    """Gives as much of an unchecked plan as has no hold, checked as exactly the tree that it gives."""
    best, pending, trials = _part(plan, []), [free_of(plan, waiting)], 0
    while pending and trials < _MOST_TRIALS:
        if not (groups := pending.pop()):
            continue
        trial, trials = _part(plan, [*files_of(best), *(path for group in groups for path in group)]), trials + 1
        check(trial)
        if not holds_for(trial.changes, trial.findings, merge_removals):
            best = trial
        elif len(groups) > 1:
            pending += groups[len(groups) // 2 :], groups[: len(groups) // 2]
    # An explore that got through by itself still goes with its views.
    whole = [path for group in free_of(plan, set(files_of(plan)) - set(files_of(best))) for path in group]
    return (
        best
        if len(whole) == len(files_of(best))
        else harmless_part(plan, set(files_of(plan)) - set(whole), check, merge_removals)
    )


def _groups(plan: Plan) -> list[list[str]]:
    """Groups the files of a plan that must merge together.

    A view that changes its name has two files, and so has a table that seems to have.
    """
    groups: defaultdict[object, list[str]] = defaultdict(list)
    for path in files_of(plan):
        table = records_of(plan, path)[-1].table
        groups[path if _is_explore(plan, path) else plan.renamed.get(table, table)].append(path)
    return list(groups.values())


def _is_explore(plan: Plan, path: str) -> bool:
    return isinstance(records_of(plan, path)[0], ExploreRecord)


def _explored(plan: Plan, path: str) -> Iterator[str]:
    for record in records_of(plan, path):
        if isinstance(record, ExploreRecord):
            yield from (record.view, *(join.view for join in record.joins.values()))


def _part(plan: Plan, paths: Sequence[str]) -> Plan:
    chosen = set(paths)
    left = [each for path in files_of(plan) if path not in chosen for each in records_of(plan, path)]
    left_views = [record for record in left if isinstance(record, ViewRecord)]
    views, tables = (
        {each.view for record in left_views for each in record.all_views},
        {each.table for each in left_views},
    )
    elsewhere = set(map(str, tables))
    part = replace(
        plan,
        writes={path: file for path, file in plan.writes.items() if path in chosen},
        deletes=[path for path in plan.deletes if path in chosen],
        ledger=None,
        exposures=[each for each in plan.exposures if each.view not in views],
        findings=[each for each in plan.findings if each.place not in elsewhere],
        suspicions=[each for each in plan.suspicions if each.finding.place not in elsewhere],
        dropped_columns=[each for each in plan.dropped_columns if each[0] not in views],
    )
    if plan.ledger:
        _set_ledger(part, plan.ledger, {each.table for path in chosen for each in records_of(plan, path)}, tables)
    return part


def _set_ledger(part: Plan, whole: Ledger, merging: Collection[TableName], waiting: Collection[TableName]) -> None:
    """Gives a part as much of the ledger as forgets nothing, and accepts nothing that waits.

    `merging` are the tables whose files are in the part, and `waiting` those whose views are not.
    """
    old, keys = part.project.ledger, set(map(key_of, merging))
    published = {each.table: each for each in part.project.generated.values()}
    entries = _entries(old, whole, keys, {key_of(table): record for table, record in published.items()})
    shapes = _shapes(old, whole, merging, {table for table in waiting if table in published})
    # A project with no ledger is more wary than one with an empty one.
    may_start_empty = part.paths and not old.format and keys.issuperset(whole.entries)
    if (entries, shapes) != (old.entries, old.shapes) or may_start_empty:
        part.set_ledger(Ledger(entries, shapes))


def _entries(old: Ledger, whole: Ledger, merging: Collection[str], records: dict[str, ViewRecord]) -> dict[str, Entry]:
    """Gives the ledger's entries for a part of a plan.

    What is newly protected is remembered at once, even while its table's files wait.
    """
    entries = dict(old.entries)
    for key, entry in whole.entries.items():
        if key in merging:
            entries[key] = entry
        elif entry.protects and not entry.is_gone and (news := _still_unseen(entry, records.get(key))):
            was = old.entries.get(key, news)
            columns = {each.column: each for each in (*news.columns, *was.columns)}
            entries[key] = structs.replace(was, columns=tuple(columns[each] for each in sorted(columns)))
    return entries


def _shapes(
    old: Ledger, whole: Ledger, merging: Collection[TableName], waiting: Collection[TableName]
) -> dict[TableName, TableShape]:
    """Gives the ledger's shapes for a part of a plan.

    A shape goes with its table's view. A table's first shape goes at once, or else its drift would go unseen.
    """

    def is_due(table: TableName, shape: TableShape) -> bool:
        has_a_new_fault = (shape.missing or shape.is_gone) and old.format == FORMAT
        return table in merging or not (table in old.shapes or table in waiting or has_a_new_fault)

    return old.shapes | {table: shape for table, shape in whole.shapes.items() if is_due(table, shape)}


def _still_unseen(entry: Entry, record: ViewRecord | None) -> Entry | None:
    """Gives what an entry protects that the target branch does not publish. The rest waits with its own change."""
    if record is None:
        return structs.replace(entry, doubts=())
    shown = digests(each.column for view in record.all_views for each in view.columns)
    columns = tuple(each for each in entry.columns if each.column not in shown)
    return Entry(entry.schema, entry.table, columns=columns) if columns and not entry.whole else None
