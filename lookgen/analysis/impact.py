"""What a change to generated fields does to people's LookML that stays valid, so that lint cannot see it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse

from lookgen.analysis.lint.faults import LintReport, ReferencePlace, Subject
from lookgen.analysis.lint.new_faults import Linted
from lookgen.analysis.lint.project import lint_files
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.findings import Finding, Severity
from lookgen.lookml.blocks import Block, alias_names, field_names, has_own_sql
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.result.changes import Change, ChangeKind
from lookgen.stored.delta import column_delta
from lookgen.stored.record import NAMED_BY_RULE, ViewRecord


class Impact:
    def __init__(self, old: ResolvedProject, new: ResolvedProject, changes: Sequence[Change], linted: Linted) -> None:
        self._old, self._new, self._changes, self._linted = old, new, changes, linted

    def findings(self) -> list[Finding]:
        clashes = {(each.place, each.line) for each in self._linted.new.values() if each.code == "duplicate-field"}
        found = [*self._collisions(), *(each for change in self._changes for each in self._changed(change))]
        return [each for each in found if (each.place, each.line) not in clashes]

    def _collisions(self) -> Iterator[Finding]:
        """Yields a finding where a new generated view or field takes a name that people's LookML already has.

        Looker would merge a new generated field with a hand-written one of its name, without a word.
        """
        old, new = self._old.sources.generated_views, self._new.sources.generated_views
        written = filterfalse(self._old.sources.is_stock, self._linted.earlier)
        mentioning = self._old.sources.mentioning(new.keys() - old.keys(), written)
        reports = lint_files(self._old, mentioning, report=LintReport(searches_left=0)), self._linted.after
        for view, record in new.items():
            if view not in old:
                # Only where a model sees both: it leaned on an imported view before, and no longer has to.
                before, after = (each.imported_uses.get(view, set()) for each in reports)
                message = f"uses {view}, from an imported project, and a new generated view has that name"
                yield from _at(before - after, "name-collision", message, "Give the table another name with a rule.")
            elif (
                record is not old[view]
                and record != old[view]
                and (added := record.fields.keys() - old[view].fields.keys())
            ):
                had, has = _definitions(self._old, view), _definitions(self._new, view)
                # A field that is written along with this change is meant, and so is a name that a rule now gives.
                for name in (added & had.keys()) - _given_by_rule(old[view], record):
                    fix = "Rename it, remove its sql to refine the new field, or rename the column with a rule."
                    message = f"has the name of the new generated field {view}.{name}"
                    yield from _at(has.get(name, ()), "name-collision", message, fix)

    def _changed(self, change: Change) -> Iterator[Finding]:
        record = self._new.sources.generated_views.get(change.view)
        if record is None or change.kind not in (ChangeKind.KIND_CHANGED, ChangeKind.REPOINTED):
            return
        what = "type" if change.kind is ChangeKind.KIND_CHANGED else "source"
        was = self._old.sources.generated_views.get(change.view, record)
        columns, stored = record.fields, {each.column for each in record.columns}
        for name in columns.keys() & change.fields:
            column, had = columns[name], was.fields.get(name)
            # A renamed column that keeps its field's name is the cure, not a fault.
            is_renamed = column and (NAMED_BY_RULE in column.flags or (had and had.column not in stored))
            if not (what == "source" and is_renamed):
                uses = self._linted.after.field_uses.get((change.view, name), ())
                yield from _at(
                    uses, "field-changed", f"uses {change.view}.{name}, whose {what} changed", f"{change.message}."
                )


def _given_by_rule(old: ViewRecord, new: ViewRecord) -> set[str]:
    """Lists the fields of the columns that a view had before, and that a rule names."""
    stayed = column_delta(old.columns, new.columns).stayed
    return {name for _, column in stayed if NAMED_BY_RULE in column.flags for name in column.fields}


def _definitions(project: ResolvedProject, view: str) -> dict[str, set[ReferencePlace]]:
    """Finds the names and places of people's own fields in a generated view, or in one that extends it."""
    model, names = project.whole, [view]
    found: dict[str, set[ReferencePlace]] = {}
    for name in names:
        names += (child for _, child in model.children.get(("view", name), ()) if child not in names)
        layers = (node for node in model.statements.get(("view", name), ()) if node.path not in project.sources.records)
        for field in (Block([node]) for layer in layers for node in layer.children or () if node.key in FIELD_KEYS):
            place = ReferencePlace(field.node.path, field.node.line, Subject("view", name).within(field))
            for each in (*alias_names(field), *(field_names(field) if has_own_sql(field) else ())):
                found.setdefault(each, set()).add(place)
    return found


def _at(places: Iterable[ReferencePlace], code: str, message: str, fix: str = "") -> Iterator[Finding]:
    for path, line, subject in sorted(set(places)):
        yield Finding(code, f"{subject} {message}", fix, path, line, Severity.ERROR)
