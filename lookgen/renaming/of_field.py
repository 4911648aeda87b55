"""`rename field`: a field gets another name in Looker, and goes on answering to the old one."""

import re

from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.errors import SettingsError
from lookgen.plumbing.text import shown, suggestion
from lookgen.project.editing.rule_files import RulePlace
from lookgen.renaming.column_rules import RulesOfATable, known_column
from lookgen.renaming.fields import RenamedField, following_measures, rename_fields
from lookgen.renaming.job import RenameJob
from lookgen.renaming.mentions import Mentions
from lookgen.stored.record import ColumnRecord, ViewRecord


def rename_field(job: RenameJob, old_name: str, new_name: str) -> None:
    view_name, _, old = old_name.partition(".")
    new, project = checked_name(new_name.removeprefix(f"{view_name}."), "field"), job.project.resolved
    if not old:
        raise SettingsError(f"name the field with its view, as in orders.{view_name}.")
    view, field = view_called(view_name, project), RenamedField(project, view_name, old, new)
    if not field.views or old == new:
        raise SettingsError(_why_no_field(view, old, new))
    generated = next((node for node in field.layers.values() if node.path in project.sources.records), None)
    owners = (layer for each in field.views for layer in each.block.layers if generated in (layer.children or ()))
    record = next(map(project.sources.record_of, owners), None) if generated else None
    if generated and not record:  # only a metric that needs joins is generated outside a table's view
        raise SettingsError(
            f"{old_name} is a metric that needs joins, and no rule can name one. Rename the metric in dbt.",
            advice=f"Or keep its name, and give it another label with a rule under `metrics`: {old}: {{label: ...}}.",
        )
    column = next((each for each in record.columns if each.name == old), None) if record else None
    following = following_measures(column.fallbacks, column.measures, old, new) if column else {}
    fields = [field, *(RenamedField(project, record.view, *pair) for pair in following.items() if record)]
    for each in fields:
        each.check_can_be_renamed()
        job.given_up.update(each.names if field.is_going_back else ())
        job.new_words |= each.names
    mentions = Mentions(f"field {old_name}")
    rename_fields(project, fields, mentions)
    job.take(mentions, [old])
    if record:
        _write_rules(job, record, column, fields)


def checked_name(name: str, noun: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w{0,199}", name, re.ASCII):
        raise SettingsError(
            f"{shown(name)} cannot be a {noun}'s name. Use letters, digits and _, and start with a letter."
        )
    return name


def view_called(name: str, project: ResolvedProject) -> View:
    view = project.whole.view(name)
    if view is None:
        raise SettingsError(f"there is no view {shown(name)}.{suggestion(name, project.whole.names('view'))}")
    return view


def _why_no_field(view: View, old: str, new: str) -> str:
    block = view.fields.get(old)
    if block and old == new:
        return f"{view.name}.{old} has that name already."
    if block:
        return f"{view.name}.{old} is a name of {block}. Rename that: lookgen rename field {view.name}.{block.name} NEW"
    return f"view {view.name} has no field {shown(old)}.{suggestion(old, {each.name for each in view.field_blocks})}"


def _write_rules(job: RenameJob, record: ViewRecord, column: ColumnRecord | None, fields: list[RenamedField]) -> None:
    """A generated field has its name, and its earlier ones, from rules."""
    reading, (old, new) = job.read(job.settings, ()), (fields[0].old, fields[0].new)
    rules = RulesOfATable(job.rules, job.known(record.table), job.others_than([record.table], reading))
    if column:
        unnamed = known_column(column.column, column.kind, job.settings, record.array)
        was, now = (unnamed._replace(aliases=(*unnamed.aliases, name)) for name in (old, new))
        is_keyed_by_field = old.lower() not in (column.column.lower(), *unnamed.aliases)
        rules.carry(was, now, old if is_keyed_by_field else column.column, column.column)
        rules.name(now, new, unnamed.aliases[-1])
        if any(node.get("type") == "zipcode" for node in fields[0].layers.values()):  # which came of its name
            job.rules.fill(rules.own_rule_of(column.column), {"type": "zipcode"})
    for field in fields:
        _note_renamed(job, rules, f"{record.view}." if record.array else "", field.old, field.new)
    if column:
        _keep_named_measures(job, rules, column, new)
    rules.reword_fields(job.new_words, record.alias)
    job.write_again(reading, [record.table])


def _note_renamed(job: RenameJob, rules: RulesOfATable, prefix: str, old: str, new: str) -> None:
    """A field that takes back an earlier name gives up the one between."""
    earlier = [each for each in _renamed(job, rules) if each.key.startswith(prefix) and job.rules.value(each) == old]
    for place in earlier:
        if place.key == prefix + new:
            job.rules.remove(place)
        else:
            job.rules.set(place, new)
    if all(place.key != prefix + new for place in earlier):
        job.rules.set(rules.own.at("renamed", prefix + old), new)


def _keep_named_measures(job: RenameJob, rules: RulesOfATable, column: ColumnRecord, new: str) -> None:
    """A measure that a person has named keeps that name, though the one that it would get is now another."""
    for place in _renamed(job, rules):
        given = job.rules.value(place)
        if given in column.measures and place.key.endswith(f"_{column.name}") and not given.endswith(f"_{column.name}"):
            job.rules.fill(place.parent.at(place.key.removesuffix(column.name) + new), given)


def _renamed(job: RenameJob, rules: RulesOfATable) -> list[RulePlace]:
    return [each for rule in rules.own_rules for each in job.rules.within(rule.at("renamed"))]
