"""`rename table` and `rename schema`: tables are somewhere else, and Looker's users are to see no difference."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from msgspec import structs

from lookgen.analysis.lineage.known import KnownTables
from lookgen.analysis.lineage.state import State
from lookgen.analysis.resolve.constants import constants_in
from lookgen.catalog import Table, TableName
from lookgen.catalog.selection import path_matches
from lookgen.errors import SettingsError
from lookgen.lookml.spelling import folder_name
from lookgen.plumbing.text import is_typo_of, listed, shown, suggestion
from lookgen.project.editing.rule_files import Known, RulePlace, picked_by
from lookgen.project.files import Project, file_names
from lookgen.renaming.includes import follow_moved_files
from lookgen.renaming.job import RenameJob, explore_path, table_called, with_files_moved
from lookgen.renaming.mentions import Mentions
from lookgen.renaming.moves import Move
from lookgen.renaming.selecting import MovedSelection, carried, carry_list, reaching_the_new_name
from lookgen.renaming.sql_names import sites_naming
from lookgen.renaming.sql_tables import TablesInSql
from lookgen.renaming.table_rules import Succession, carry_table_rules
from lookgen.stored.ledger import Ledger, key_of
from lookgen.stored.record import ViewRecord
from lookgen.warehouse.reading import Reading


def rename_table(job: RenameJob, old_name: str, new_name: str) -> None:
    known = [Table(name) for name in (*job.records, *job.project.ledger.shapes)]
    is_known = any(path_matches(old_name, table.name) for table in known)
    old = table_called(old_name, known).name if is_known else _parsed(old_name, "table")
    if not old.schema:
        raise SettingsError(f"name the table with its schema, as in shop.{old.table}.")
    typed = _parsed(new_name, "table")
    wanted = TableName(typed.catalog or old.catalog, typed.schema or old.schema, typed.table)
    reading = job.read(reaching_the_new_name(job.settings, Move(old, wanted)), [wanted[1:]])
    table = table_called(str(wanted), reading.every_table)
    old = old._replace(catalog=old.catalog or table.name.catalog)
    others = (each.name for each in reading.every_table if each.name != table.name)
    if old == table.name or any(map(Move(old, old).covers, others)):
        raise SettingsError(
            f"the warehouse still has the table {shown(old)}. Rename or drop it there first.\n"
            "To change only the name in Looker, use: lookgen rename view"
        )
    if not is_known:
        _refuse_a_slip(old, known, reading)
    if old in job.records and not any(each.name == table.name for each in (*reading.tables, *reading.unselected)):
        raise SettingsError(
            f"this run does not select the schema {shown(table.name.schema)}. Add it to `schemas` first."
        )
    _move(job, Move(old, table.name), {old: table}, reading)


def _refuse_a_slip(old: TableName, known: Iterable[Table], reading: Reading) -> None:
    """Refuses an old name that is one letter away from that of a table which has gone."""
    today = {table.name for table in reading.every_table}
    for gone in (table.name for table in known if table.name not in today):
        if is_typo_of(old.short, gone.short):
            raise SettingsError(f'there was no table {shown(old.short)}. Did you mean "{gone.short}"?')


def rename_schema(job: RenameJob, old_name: str, new_name: str) -> None:
    old, new = (_parsed(f"{name}.*", "schema")._replace(table="") for name in (old_name, new_name))
    if new.catalog and not old.catalog:
        raise SettingsError(f"name the old schema with its catalog too, as in CATALOG.{old.schema}.")
    move = Move(old, new)
    reading = job.read(reaching_the_new_name(job.settings, move), [(new.schema, "*")])
    tables = [table for table in reading.every_table if move.back.covers(table.name)]
    if not tables:
        nearest = suggestion(new.schema, {schema.lower() for _, schema in reading.schemas})
        raise SettingsError(f"the schema {shown(new)} has no table that this run reads.{nearest}")
    known = {name.table.lower(): name for name in (*job.project.ledger.shapes, *job.records) if move.covers(name)}
    # Each name is taken as the warehouse spells it. A catalog that was not given stays out of the move.
    was, now = next(iter(known.values()), old), tables[0].name
    old = TableName(old.catalog and (was.catalog or old.catalog), was.schema, "")
    move = Move(old, TableName(new.catalog and (now.catalog or new.catalog), now.schema, ""))
    moved = {known.get(table.name.table.lower(), move.back.of(table.name)): table for table in tables}
    arrived = {table.name for table in tables}
    staying = [each.name for each in reading.every_table if move.covers(each.name) and each.name not in arrived]
    if staying:
        raise SettingsError(
            f"the schema {shown(old)} still has {listed([each.table for each in staying])}.\n"
            "If only some tables have moved, use `lookgen rename table` for each. Else drop the old ones first."
        )
    _move(job, move, moved, reading)


def _move(job: RenameJob, move: Move, moved: Mapping[TableName, Table], reading: Reading) -> None:
    """`moved` has each table as it is today, by its old name."""
    asked = _names_asked_for(job, moved)
    views = {old: name for old, table in moved.items() if (name := _view_name(job, old, table.name, asked))}
    paths = (_paths_of(job, old, moved[old].name, name) for old, name in views.items())
    files = {old: new for old, new in paths if old != new}
    files |= {explore_path(old): explore_path(new) for old, new in files.items()}
    mentions = Mentions(f"{'schema' if move.is_of_a_schema else 'table'} {shown(move.old)}")
    _rename_in_sql(job, move, moved, reading, mentions)
    follow_moved_files(job.project.resolved, files, mentions)
    job.take(mentions, [move.old.table or move.old.schema])
    _carry_rules(job, move, moved, views, reading)
    newcomers = {job.records[table.name].view for table in moved.values() if table.name in job.records}
    job.old_names = set(map(str, moved))
    job.displaced = newcomers - set(views.values())
    job.carried_over = _carried_over(job, moved, views, files)
    job.write_again(reading, [name for old, table in moved.items() for name in (old, table.name)])
    job.tables = {move.of(name) for name in job.tables}


def _rename_in_sql(
    job: RenameJob, move: Move, moved: Mapping[TableName, Table], reading: Reading, mentions: Mentions
) -> None:
    known = KnownTables(job.project.resolved)
    as_they_were = (replace(table, name=old) for old, table in moved.items())
    known.add_tables([*(each for each in reading.every_table if not move.back.covers(each.name)), *as_they_were])
    names = {move.old.table or move.old.schema, *(old.table for old in moved)}
    state = State(job.project.resolved, reading.sql, known)
    in_sql = TablesInSql(state, reading.sql, move, frozenset(map(str.lower, names)), mentions)
    for site in sites_naming(state, sorted(names)):
        in_sql.rename_in(site)
    records = (record for old in moved if (record := job.records.get(old)) and move.is_of_a_schema)
    in_sql.rename_in_constants([name for record in records for name, _ in constants_in(record.sql_table_name)])


def _view_name(job: RenameJob, old: TableName, new: TableName, asked: Mapping[TableName, str]) -> str:
    """Gives the name that a table's generated view had, or nothing if it has none.

    If the views were written after the warehouse changed, the record of the old one is gone.
    """
    if old in job.records or new not in job.records:
        return job.records[old].view if old in job.records else ""
    is_named = job.records[new].view != job.natural_name(new)
    return asked.get(old) or (job.records[new].view if is_named else job.natural_name(old))


def _names_asked_for(job: RenameJob, tables: Iterable[TableName]) -> dict[TableName, str]:
    """Gives the name that the rules give the view of each table, where they give one."""
    naming = (rule for rule in job.rules.table_rules if job.rules.value(rule.at("name")))
    picked = picked_by(naming, map(job.known, tables))
    return {TableName(*table.path): job.rules.value(rule.at("name")) for rule, table in picked}


def _paths_of(job: RenameJob, old: TableName, new: TableName, view: str) -> tuple[str, str]:
    """Gives where a view's file was, and where it goes."""
    name = file_names(ViewRecord(view, new))[0]
    was, goes = (f"{job.project.base}/{folder_name(table.schema)}/{name}" for table in (old, new))
    was = next(iter(job.project.resolved.sources.plain_paths.get(view, ())), was) if old in job.records else was
    return was, was if old.schema == new.schema else goes


def _carry_rules(
    job: RenameJob, move: Move, moved: Mapping[TableName, Table], views: Mapping[TableName, str], reading: Reading
) -> None:
    def known(table: TableName, old: TableName) -> Known:
        return Known(table, (job.natural_name(table), *filter(None, [views.get(old)])))

    changed = [Succession(known(old, old), known(table.name, old)) for old, table in moved.items()]
    others = job.others_than({*moved, *(table.name for table in moved.values())}, reading)
    files, names = job.rules, set(views.values())

    def unless_a_view(key: str) -> str:
        return key if key in names else move.pattern(key)

    own = carry_table_rules(files, changed, others, move.pattern)
    for old, each in zip(moved, changed, strict=True):
        if old in views and each.old.aliases[0] != (natural := each.new.aliases[0]):
            own.name(each.new, views[old], natural)
    for join in (join for rule in files.table_rules for join in files.within(rule.at("joins"))):
        files.reword(join.at("to"), unless_a_view)
    everywhere = [*files.table_rules, *(RulePlace(path, ()) for path in files.paths)]
    for place in everywhere if move.is_of_a_schema else own.of(changed[0].new):
        files.reword(place.at("sql_table_name"), partial(_in_a_pattern, move))
    carry_list(files, "explores", partial(carried, changed=changed, others=others, rewrite=unless_a_view))
    selection = MovedSelection(move, changed, others)
    selection.write_to(files)
    job.selection = selection.of


def _in_a_pattern(move: Move, pattern: str) -> str:
    for old, new in zip(*move, strict=True):
        if old != new and old:
            pattern = re.sub(
                rf"(?<![\w{{]){re.escape(old)}(?!\w)", new.replace("\\", r"\\"), pattern, flags=re.IGNORECASE
            )
    return pattern


def _carried_over(
    job: RenameJob, moved: Mapping[TableName, Table], views: Mapping[TableName, str], files: Mapping[str, str]
) -> Project:
    """Gives the project whose records and ledger are of the new tables, so that a run takes them for the same ones."""
    project, earlier = job.project, {table.name: old for old, table in moved.items()}
    # A run after the warehouse changed took each for a new table, and gave it a view of its own.
    afresh = [
        path
        for path, record in project.records.items()
        if record.table in earlier
        and (earlier[record.table] in job.records or record.view != views[earlier[record.table]])
    ]
    project = with_files_moved(project, files, afresh)
    records = {
        path: structs.replace(record, table=table.name, id=table.id) if (table := moved.get(record.table)) else record
        for path, record in project.records.items()
    }
    ledger, keys = project.ledger, {key_of(old): table.name for old, table in moved.items()}
    entries = {key: entry for key, entry in ledger.entries.items() if key not in keys}
    for key, name in keys.items():
        if entry := ledger.entries.get(key):
            entries[key_of(name)] = structs.replace(
                entry, schema=name[:2], table=key_of(name), is_gone=False, is_replaced=False
            )
    shapes = {name: shape for name, shape in ledger.shapes.items() if name not in moved}
    for old in (old for old in ledger.shapes if old in moved):
        shapes[moved[old].name] = structs.replace(ledger.shapes[old], table=moved[old].name, is_gone=False)
    return replace(project, records=records).with_ledger(Ledger(entries, shapes, ledger.format))


def _parsed(name: str, noun: str) -> TableName:
    parts = [part.strip('"`') for part in name.split(".")]
    if len(parts) > len(TableName._fields) or not all(parts):
        raise SettingsError(f"{shown(name.removesuffix('.*'))} is not the name of a {noun}.")
    return TableName(*["", "", *parts][-3:])
