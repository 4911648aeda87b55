"""`rename column`: the warehouse has another name for a column, and Looker's users are to see no difference."""

from dataclasses import replace

from msgspec import structs

from lookgen.analysis.lineage.known import KnownTables
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lint.faults import Subject
from lookgen.analysis.resolve.objects import View
from lookgen.catalog import Column, Kind, Table
from lookgen.errors import SettingsError
from lookgen.findings import Finding
from lookgen.lookml.editing import Edit, edited
from lookgen.lookml.parser import parse
from lookgen.plumbing.text import is_typo_of, shown, suggestion
from lookgen.project.files import Project
from lookgen.renaming.column_rules import RulesOfATable, known_column
from lookgen.renaming.job import RenameJob, table_called
from lookgen.renaming.mentions import Mentions
from lookgen.renaming.sql_columns import ColumnInSql
from lookgen.renaming.sql_names import sites_naming
from lookgen.settings import values
from lookgen.settings.writing import rule_text
from lookgen.stored.ledger import Ledger, digest, key_of
from lookgen.stored.record import ARRIVED_HIDDEN, ColumnRecord, ViewRecord, column_lines


def rename_column(job: RenameJob, old_name: str, new_name: str) -> None:
    table_name, _, old = old_name.rpartition(".")
    if not table_name:
        raise SettingsError(f"name the column with its table, as in shop.orders.{old}.")
    parts = table_name.split(".")
    reading = job.read(job.settings, [(parts[-2], parts[-1])] if parts[1:] else [])
    table = table_called(table_name, sorted(reading.every_table, key=lambda each: bool(each.columns)))
    column = _renamed_column(table, old, new_name.removeprefix(f"{table_name}."))

    record = job.records.get(table.name)
    if record:
        _check_against_the_view(record, table, old, column.name)

    known = KnownTables(job.project.resolved)
    as_it_was = [structs.replace(each, name=old) if each is column else each for each in table.columns]
    known.add_tables([*(each for each in reading.every_table if each.columns), replace(table, columns=as_it_was)])
    state, mentions = State(job.project.resolved, reading.sql, known), Mentions(f"column {shown(old)}")
    in_sql = ColumnInSql(state, reading.sql, table.name, old.lower(), column.name, mentions)
    for site in sites_naming(state, [old]):
        in_sql.rename_in(site)
    job.take(mentions, [old])

    rules = RulesOfATable(job.rules, job.known(table.name), job.others_than([table.name], reading))
    _carry_rules(job, rules, in_sql, old, column)
    is_regenerated = record and not _recorded(record.columns, old)
    project = _without_a_newcomer(job.project, table, column.name) if is_regenerated else job.project
    if record and (newcomer := _recorded(record.columns, column.name)):
        job.displaced.update(f"{record.view}.{name}" for name in (newcomer.name, *newcomer.fields))
    job.carried_over = _with_ledger_carried(project, table, old, column.name)
    job.write_again(reading, [table.name])
    job.old_names, job.may_wait_for_another = {f"{table.name}.{old.lower()}"}, True


def _renamed_column(table: Table, old: str, new: str) -> Column:
    names = {column.name: column for column in table.columns}
    column = names.get(new) or next((each for name, each in names.items() if name.lower() == new.lower()), None)
    if not names:
        raise SettingsError(f"this run does not read the columns of {shown(table.name)}. Select that table too.")
    if any(name.lower() == old.lower() and each is not column for name, each in names.items()) or old == new:
        raise SettingsError(
            f"{shown(table.name)} still has the column {shown(old)}. Rename it in the warehouse first.\n"
            "To change only the name in Looker, use: lookgen rename field"
        )
    if column is None:
        raise SettingsError(f"{shown(table.name)} has no column {shown(new)}.{suggestion(new, map(str.lower, names))}")
    return column


def _check_against_the_view(record: ViewRecord, table: Table, old: str, new: str) -> None:
    had, has = (_recorded(record.columns, name) for name in (old, new))
    if had and has and had is not has:
        raise SettingsError(
            f"{shown(table.name)} had the column {shown(new)} beside {shown(old)}, and view {record.view} has fields "
            f"of both. A rename would take those of {shown(new)} from Looker's users.\n"
            "If the old column was dropped, run: lookgen generate --fix"
        )
    today = {column.name.lower() for column in table.columns}
    gone = {each.column.partition(".")[0].lower() for each in record.columns} - today
    if not had and (meant := next((name for name in sorted(gone) if is_typo_of(old, name)), None)):
        raise SettingsError(f'{shown(table.name)} had no column {shown(old)}. Did you mean "{meant}"?')


def _carry_rules(job: RenameJob, rules: RulesOfATable, in_sql: ColumnInSql, old: str, column: Column) -> None:
    """The view may have been written since the warehouse changed, and then its record has only the new column."""
    record = job.records.get(in_sql.table)
    view = job.project.resolved.whole.view(record.view) if record else None
    had, has = (_recorded(record.columns if record else (), name) for name in (old, column.name))
    kind = next((each.kind for each in (had, has) if each and "." not in each.column), column.type.kind)
    was, now = (known_column(name, kind, job.settings) for name in (old, column.name))
    natural = now.aliases[-1]
    if had and had.column.lower() == old.lower():
        name = had.name
    elif has and view and _has_alias(view, has.name, was.aliases[-1]):  # as when the command is run a second time
        name = has.name
    else:
        name = str(rules.says(was, "name") or rules.says(now, "name") or was.aliases[-1])
    is_excluded = values.yes_no(rules.says(was, "exclude") or False, "exclude")
    has_a_field = bool(view and not is_excluded and (had or has or name in view.fields))
    if view and not (has_a_field or is_excluded) and rules.asks_for_new_columns(job.settings):
        # Either the column was waiting to be named, or a run has since taken its field away. Only a rule can tell.
        has_a_field = rules.has_own_rule_for(was)
        if not has_a_field:
            message = f"column {shown(column.name)} waits to be named, and view {view.name} has no field {name}"
            rule = rule_text(in_sql.table, f"name: {name}", [column.name])
            job.findings.append(Finding("rename-left", message, f"If it had one, this rule gives it back: {rule}"))
    if has_a_field:
        was, now = (each._replace(aliases=(*each.aliases, name)) for each in (was, now))
    rules.carry(was, now, old, column.name)
    rules.reword_columns(old, column.name)
    own = rules.own_rule_of(column.name)
    if has_a_field:
        rules.name(now, name, natural)
    if had and ARRIVED_HIDDEN in had.flags:  # since a rule that names it would show it
        job.rules.fill(own, {"hidden": True, "measures": []})
    if has_a_field and kind is Kind.STRUCT:  # its members are grouped under its name
        if name == natural:
            job.rules.strip(own, {"label": column.name})
        else:
            job.rules.fill(own, {"label": old})
    if view:
        rules.reword_sql(now, lambda sql: _in_a_rule(sql, view.name, in_sql))


def _has_alias(view: View, field: str, alias: str) -> bool:
    return any(each.name == field and alias in each.items("alias") for each in view.field_blocks)


def _recorded(columns: tuple[ColumnRecord, ...], name: str) -> ColumnRecord | None:
    """Finds a column, or else one of its members."""
    found = (each for each in columns if _is_within(each.column, name))
    return min(found, key=lambda each: len(each.column), default=None)


def _in_a_rule(sql: str, view: str, in_sql: ColumnInSql) -> str:
    """Renames the column in a rule's SQL, as if that stood in a dimension of the view."""
    text, model = f"sql: {sql} ;;", in_sql.state.project.whole
    site = Site(in_sql.state.snippets.of(parse(text)[0], "dimension"), Subject("view", view), model, model.view(view))
    mentions = Mentions("")
    replace(in_sql, mentions=mentions).rename_in(site)
    return edited(text, (Edit(*edit[1:]) for edit in mentions.edits)).removeprefix("sql: ").removesuffix(" ;;")


def _without_a_newcomer(project: Project, table: Table, column: str) -> Project:
    """A run after the warehouse changed took the column for a new one. What it recorded of that is forgotten."""

    def forgetting(view: ViewRecord) -> ViewRecord:
        kept = (each for each in view.columns if not _is_within(each.column, column))
        children = tuple(each for each in view.children if not _is_within(each.array, column))
        return structs.replace(view, column_lines=column_lines(kept), children=children)

    own = {path: forgetting(view) for path, view in project.generated.items() if view.table == table.name}
    return replace(project, records=project.records | own)


def _is_within(path: str, column: str) -> bool:
    return f"{path.lower()}.".startswith(f"{column.lower()}.")


def _with_ledger_carried(project: Project, table: Table, old: str, new: str) -> Project:
    """What the ledger remembers of the column, it now remembers under the new name."""
    entry = project.ledger.entries.get(key_of(table.name))
    if entry is None:
        return project
    columns = tuple(
        structs.replace(each, column=digest(new), is_gone=False) if each.column == digest(old) else each
        for each in entry.columns
    )
    entries = project.ledger.entries | {entry.table: structs.replace(entry, columns=columns)}
    return project.with_ledger(Ledger(entries, project.ledger.shapes, project.ledger.format))
