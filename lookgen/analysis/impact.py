"""What a run breaks in people's LookML that lint cannot see, since the LookML stays valid."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from lookgen.analysis.lint.faults import LintReport, Place, Subject
from lookgen.analysis.lint.project import lint_files
from lookgen.analysis.readers.newcomers import disturbed_by
from lookgen.analysis.lineage.sites import sites_in
from lookgen.analysis.readers.sql import Reader, SqlReaders, may_read
from lookgen.analysis.lineage.tables import as_member, target_of, word_of
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.lineage.snippets import Snippets
from lookgen.analysis.review import Review
from lookgen.changes import Change, ChangeKind
from lookgen.findings import Finding, Severity
from lookgen.lookml.blocks import Block, alias_names, field_names, has_own_sql
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.record import NAMED_BY_RULE, ViewRecord
from lookgen.text import shown
from lookgen.warehouse.syntax import SqlSyntax
from lookgen.warehouse.widening import is_whole


class Impact:
    """`dropped_columns` are by view, with an empty one for a whole table."""

    def __init__(
        self,
        old: ResolvedProject,
        new: ResolvedProject,
        review: Review,
        syntax: SqlSyntax,
        dropped_columns: Sequence[tuple[str, str]],
    ) -> None:
        self._dropped_columns = dropped_columns
        self._old, self._new, self._review, self._snippets = old, new, review, Snippets(syntax)
        self._paths = [*review.checked, *new.imported_paths]

    @cached_property
    def _readers(self) -> SqlReaders:
        """Generated SQL is asked only about dropped columns."""
        new, words = self._new, {word_of(column.rpartition(".")[2]) for _, column in self._dropped_columns if column}

        def matters(path: str) -> bool:
            is_only_generated = path in new.sources.records and new.is_left_alone(path)
            return not is_only_generated or (bool(words) and may_read(new.sources.files[path], words))

        return SqlReaders(new, sites_in(new, list(filter(matters, self._paths)), self._snippets), self._snippets)

    def findings(self) -> list[Finding]:
        clashes = {(each.place, each.line) for each in self._review.faults if each.code == "duplicate-field"}
        changed = [*self._collisions(), *(each for change in self._review.changes for each in self._changed(change))]
        changed = [each for each in changed if (each.place, each.line) not in clashes]
        return [*self._dropped(), *self._added(), *changed]

    def with_divisions_held(self, change: Change) -> Change:
        """Whole numbers divide to a whole number in some warehouses, so people's SQL may now give another result."""
        if change.kind is not ChangeKind.RETYPED or is_whole(change.after or "") or not is_whole(change.before or ""):
            return change
        is_read = any((change.view, name) in self._review.after.sql_uses for name in change.fields)
        if not (is_read or self._peoples_readers(change)):
            return change
        return replace(
            change, kind=ChangeKind.TYPE_CHANGED, message=f"{change.message}, and your SQL calculates with it"
        )

    def _peoples_readers(self, change: Change) -> list[Place]:
        record = self._old.sources.generated_views.get(change.view)
        readers = self._readers_of(record, change.column, peoples_only=True) if record and change.column else ()
        return [reader.place for reader in readers]

    def _readers_of(self, record: ViewRecord, column: str, *, peoples_only: bool) -> list[Reader]:
        """With no column, of the table."""
        table = target_of(record, self._new.sources.constants())
        if not column:
            return list(self._readers.of_table(table, peoples_only=peoples_only))
        ways = [(table, column), *as_member(record, column)]
        return [reader for way in ways for reader in self._readers.of_column(*way, peoples_only=peoples_only)]

    def _dropped(self) -> Iterator[Finding]:
        for view, column in self._dropped_columns:
            record, now = (each.sources.generated_views.get(view) for each in (self._old, self._new))
            if record is None:
                continue
            # A generated file follows its table, but a rule's or a template's SQL in it may not.
            follows = not column or (now and any(each.column.lower() == column.lower() for each in now.columns))
            readers = self._readers_of(record, column, peoples_only=bool(follows))
            what = f"{f'column {shown(column)} of' if column else 'table'} {shown(record.table)}, which was dropped"
            sure = {reader.place for reader in readers if reader.is_sure}
            yield from _at(sure, "dropped-column", f"reads {what}")
            message = f"may read {what}, through SQL that cannot be parsed"
            yield from _at({reader.place for reader in readers} - sure, "dropped-column", message, "Check it by eye.")

    def _added(self) -> Iterator[Finding]:
        old, sources = self._old.sources.generated_views, self._new.sources
        added = [
            (record, column)
            for view, record in sources.generated_views.items()
            if view in old and not record.array and record is not old[view] and record != old[view]
            for column in sorted(_top_columns(record) - _top_columns(old[view]))
        ]
        words = {word_of(column) for _, column in added}
        peoples = (path for path in self._paths if path not in sources.records) if added else ()
        paths = [path for path in peoples if may_read(sources.files[path], words)]
        sites = (
            site for site in sites_in(self._new, paths, self._snippets) if site.snippet.node.path not in sources.records
        )
        readers = SqlReaders(self._new, sites, self._snippets)
        for record, column in added if paths else ():
            places = (reader.place for reader in disturbed_by(readers, target_of(record, sources.constants()), column))
            message = f"may fail or change its result, now that {shown(record.table)} has a column {shown(column)}"
            yield from _at(places, "added-column", message, "Put its table before the name, or spell out the *.")

    def _collisions(self) -> Iterator[Finding]:
        """Looker would merge a new generated field with a hand-written one of its name, without a word."""
        old, new = self._old.sources.generated_views, self._new.sources.generated_views
        mentioning = self._old.sources.mentioning(new.keys() - old.keys(), self._review.earlier)
        reports = lint_files(self._old, mentioning, report=LintReport(searches_left=0)), self._review.after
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
                for name in added & had.keys():  # one written along with this change is meant
                    fix = "Rename it, remove its sql to refine the new field, or rename the column with a rule."
                    message = f"has the name of the new generated field {view}.{name}"
                    yield from _at(has.get(name, ()), "name-collision", message, fix)

    def _changed(self, change: Change) -> Iterator[Finding]:
        record = self._new.sources.generated_views.get(change.view)
        if record is None or change.kind not in (ChangeKind.KIND_CHANGED, ChangeKind.REPOINTED):
            return
        what = "type" if change.kind is ChangeKind.KIND_CHANGED else "source"
        was = self._old.sources.generated_views.get(change.view, record)
        is_another_table = was.table != record.table and not (record.id and record.id == was.id)
        columns = record.fields
        for name in columns.keys() & change.fields or (columns if is_another_table else ()):
            column = columns[name]
            # A rule that gives a renamed column its old name is the cure, not a fault.
            if is_another_table or not (what == "source" and column and NAMED_BY_RULE in column.flags):
                uses = self._review.after.field_uses.get((change.view, name), ())
                yield from _at(
                    uses, "field-changed", f"uses {change.view}.{name}, whose {what} changed", f"{change.message}."
                )
        if change.column:
            message = f"reads column {shown(change.column)}, whose type changed"
            yield from _at(self._peoples_readers(change), "field-changed", message, f"{change.message}.")


def _top_columns(record: ViewRecord) -> set[str]:
    return {each.column.lower().partition(".")[0] for each in record.columns}


def _definitions(project: ResolvedProject, view: str) -> dict[str, set[Place]]:
    """The names that people have given to fields of their own in a generated view, or in one that extends it."""
    model, names = project.whole, [view]
    found: dict[str, set[Place]] = {}
    for name in names:
        names += (child for _, child in model.children.get(("view", name), ()) if child not in names)
        layers = (node for node in model.statements.get(("view", name), ()) if node.path not in project.sources.records)
        for field in (Block([node]) for layer in layers for node in layer.children or () if node.key in FIELD_KEYS):
            place = Place(field.node.path, field.node.line, Subject("view", name).within(field))
            for each in (*alias_names(field), *(field_names(field) if has_own_sql(field) else ())):
                found.setdefault(each, set()).add(place)
    return found


def _at(places: Iterable[Place], code: str, message: str, fix: str = "") -> Iterator[Finding]:
    for path, line, subject in sorted(set(places)):
        yield Finding(code, f"{subject} {message}", fix, path, line, Severity.ERROR)
