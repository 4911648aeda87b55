"""Puts an objection to a new path into words, with what a person can do about it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lookgen.analysis.access.easier import Cause, Objection
from lookgen.analysis.access.paths import Path, Place
from lookgen.analysis.lineage.origins import Step, StepKind
from lookgen.analysis.lineage.tables import spelled
from lookgen.catalog import TableName
from lookgen.plumbing.text import excerpt, listed, shown
from lookgen.result.changes import Change, ChangeKind
from lookgen.settings.writing import rule_text
from lookgen.stored.record import is_generated

_BY_RULE = (Cause.EXCLUDED_TABLE, Cause.WITHHELD_COLUMN)
_GUARD_IT = "Give it the same guard. Or, if people are meant to see more, merge by hand."
_LEAVE_IT_OUT = "If those whom its guard admits are meant to see it, merge by hand. Or leave it out with `fields`."


def keep_it_out(kind: ChangeKind, table: TableName, columns: Iterable[str]) -> str:
    to_clear = " or say `secret: false` there" if kind is ChangeKind.LOOKS_SECRET else ""
    rule = rule_text(table, "exclude: true", columns)
    return f"To keep it out, add the rule {rule}. To publish it, merge by hand{to_clear}."


def as_change(objection: Objection, paths: Sequence[Path], *, is_new_place: bool) -> Change:
    """Words an objection to the paths of one field, or to those through one view of an explore, as a change."""
    path, fields = paths[0], tuple(dict.fromkeys(each.name for each in paths if each.name))
    kind = ChangeKind.WAS_WITHHELD if objection.cause in _BY_RULE else ChangeKind.ACCESS_WIDENED
    fix = _LEAVE_IT_OUT if objection.cause is Cause.NO_PATH else _GUARD_IT
    change = Change(kind, "", view=path.view.name, fields=fields, fix=fix)
    if path.place and (is_new_place or not fields):
        return _of_place(change, objection, path, path.place)
    if path.place:
        fields = tuple(f"{path.place.alias}.{name}" for name in fields)
        message = (
            f"explore {path.place.explore.name} gains {listed(fields, 3)}, but it {_what_it_does(objection, path)}"
        )
        change = replace(change, message=message, explore=path.place.explore.name, fields=fields)
    elif objection.cause in _BY_RULE and path.view.record and is_generated(path.block.layers[0].source.text):
        record = path.view.record
        column = column.column if path.name and (column := record.fields.get(path.name)) else ""
        what = f"column {shown(column)}" if column else path if fields else f"table {shown(record.table)}"
        why = "it was excluded until now" if objection.cause is Cause.EXCLUDED_TABLE else "that was withheld until now"
        fix = keep_it_out(kind, record.table, [column] * bool(column))
        change = replace(change, message=f"view {record.view} would publish {what}, but {why}", column=column, fix=fix)
    else:
        change = replace(change, message=f"{path} would be open to more people: it {_what_it_does(objection, path)}")
    return change.at(path.block.node, _as_written(objection.steps))


def _of_place(change: Change, objection: Objection, path: Path, place: Place) -> Change:
    explore, alias, view = place.explore, place.alias, path.view.name
    is_aliased = alias in explore.joins and alias != view
    start = f"explore {explore.name} would reach {f'{view}, as {alias},' if is_aliased else view}"
    if objection.cause is Cause.EXPLORES_GUARD:
        message = f"{start} without {_explores_guard(objection)}"
    else:
        message = f"{start.removesuffix(',')}, but it {_what_it_does(objection, path)}"
    change = replace(change, message=message, explore=explore.name, join=alias * (alias in explore.joins), fields=())
    return change.at(path.condition or explore.joins.get(alias, explore.block).node, _as_written(objection.steps))


def _what_it_does(objection: Objection, path: Path) -> str:
    """Says what is wrong with a path, as the end of a sentence that starts with "it"."""
    old, steps, table = objection.old, objection.steps, shown(spelled(path.origin.table))
    doubt = "" if path.origin.is_sure else ", for all that can be told of its SQL"
    match objection.cause:
        case Cause.EXCLUDED_TABLE:
            return f"reads table {table}, which is excluded{doubt}"
        case Cause.WITHHELD_COLUMN:
            return f"reads a column of {table} that is excluded{doubt}"
        case Cause.LEFT_OUT:
            return f"shows {old}, which every explore that has its view leaves out{doubt}"
        case Cause.NO_PATH:
            return f"shows {old}, which is protected and was in no explore{doubt}"
        case Cause.OTHER_MODEL:
            return f"shows {old}, which only model {listed(objection.models)} had{doubt}"
        case Cause.EXPLORES_GUARD:
            return f"lacks {_explores_guard(objection)}{doubt}"
    if grants := [step.text for step in steps if step.kind is StepKind.GRANT]:
        return f"shows what {old} requires {listed(grants)} for{doubt}"
    return f"shows what {old} {'masks' if steps[0].kind is StepKind.MASK else f'limits by {steps[0].text}'}{doubt}"


def _explores_guard(objection: Objection) -> str:
    step, place = objection.steps[0], objection.old and objection.old.place
    text = f"required_access_grants: {step.text}" if step.kind is StepKind.GRANT else step.text
    return f"the guard that explore {place.explore.name if place else ''} has: {excerpt(text)}"


def _as_written(steps: Sequence[Step]) -> str | None:
    grants = [step.text for step in steps if step.kind is StepKind.GRANT]
    return f"[{', '.join(grants)}]" if grants else steps[0].text if steps else None
