"""Tells, with no parse, which generated views cannot open an easier path to any column."""

import re
from collections.abc import Collection
from functools import cache, cached_property

from lookgen.analysis.access.guards import may_guard
from lookgen.analysis.access.paths import Access
from lookgen.analysis.lineage.known import outer_paths
from lookgen.analysis.lineage.origins import USER_ATTRIBUTES
from lookgen.analysis.lineage.tables import names_of
from lookgen.analysis.resolve.project import ResolvedProject, views_named_by
from lookgen.lookml.language import GRANTS
from lookgen.lookml.parser import may_declare
from lookgen.stored.ledger import How, digest, key_of
from lookgen.stored.record import ViewRecord, is_generated
from lookgen.warehouse.trace import CUTTING_FUNCTIONS, HIDING_FUNCTIONS

_MASKING = re.compile(rf"{HIDING_FUNCTIONS}|\A(?:{CUTTING_FUNCTIONS})\Z")


def may_protect(text: str) -> bool:
    """Whether a file's text has a grant, a condition on who asks, or a call that could mask a column."""
    before_brackets = {piece[-30:] for piece in text.split("(")[:-1]}
    calls = (match[1] for piece in before_brackets if (match := re.search(r"(\w+)\s*\Z", piece)))
    return GRANTS in text or USER_ATTRIBUTES in text or any(_MASKING.search(name.lower()) for name in calls)


def may_override(text: str) -> bool:
    """Whether a file's text could give one of lookgen's dimensions other SQL."""
    if is_generated(text) or "sql" not in text:
        return False
    return "extends" in text or any(name.startswith("+") for name in may_declare(text, "view"))


class Undisputed:
    """The views that are lookgen's alone, are the only way to their tables, and are offered alike wherever they are."""

    def __init__(self, before: Access, after: Access, explores: Collection[str], by_record: Collection[str]) -> None:
        """Takes the `explores` that may differ, and the files `by_record`, whose record tells what each field reads."""
        self._before, self._after, self._explores, self._by_record = before, after, explores, by_record
        self._old, self._new = before.project, after.project
        self._answer, self._has_conditions = cache(self._is_undisputed), cache(_has_conditions)
        self._file_answer = cache(self._is_its_file_undisputed)  # one file may have thousands of arrays' views

    def __contains__(self, view: str) -> bool:
        return self._answer(view) or self._is_all_open

    @cached_property
    def _is_all_open(self) -> bool:
        """Whether the project has one model at most, and nothing anywhere that keeps anything from anybody."""
        if len({*self._old.models, *self._new.models}) > 1:
            return False
        return not (_may_keep_anything(self._old) or _may_keep_anything(self._new))

    def _is_undisputed(self, view: str) -> bool:
        old, new = self._old, self._new
        paths = new.sources.plain_paths.get(view, [])
        if len(paths) != 1 or not isinstance(new.sources.records.get(paths[0]), ViewRecord):
            return False
        if ("view", view) in old.whole.statements or old.sources.plain_paths.get(view, paths) != paths:
            return False
        return self._file_answer(paths[0]) and self._is_offered_alike(view)

    def _is_its_file_undisputed(self, path: str) -> bool:
        old, new = self._old, self._new
        return (
            isinstance(record := new.sources.records[path], ViewRecord)
            and path not in self._after.state.near.written
            and (path in self._by_record or not _may_protect_a_field(path, record, new))
            and (path not in old.sources.files or self._had_no_protection(path, record))
            and not self._may_show_withheld(path, record)
            and self._is_the_only_way(path, record)
        )

    def _had_no_protection(self, path: str, record: ViewRecord) -> bool:
        had = self._old.sources.records.get(path)
        if not isinstance(had, ViewRecord) or (had.table, had.sql_table_name) != (record.table, record.sql_table_name):
            return False
        return path not in self._before.state.near.written and not _may_protect_a_field(path, had, self._old)

    def _may_show_withheld(self, path: str, record: ViewRecord) -> bool:
        ledgers = (side.ledger.entries for side in (self._old, self._new))
        entries = list(filter(None, (each.get(key_of(record.table)) for each in ledgers if each)))
        if not any(entry.columns or entry.whole for entry in entries):
            return False
        if path not in self._by_record or any(entry.whole is How.EXCLUDED for entry in entries):
            return True
        kept = [each for entry in entries for each in entry.columns if each.how is not How.GUARDED]
        columns = (each.column for view in record.all_views for each in view.columns) if kept else ()
        withheld, holding = {each.column for each in kept}, {outer for each in kept for outer in each.within}
        return any(
            digest(name) in holding or not withheld.isdisjoint(map(digest, outer_paths(name))) for name in columns
        )

    def _is_the_only_way(self, path: str, record: ViewRecord) -> bool:
        table, *others = names_of(record, self._new.sources.constants())
        nears = (side.state.near for side in (self._before, self._after))
        return not others and not any(
            near.reaching(table, [each for each in near.files(table) if each != path]) for near in nears
        )

    def _is_offered_alike(self, view: str) -> bool:
        old, new = self._old, self._new
        explores = [(side, name) for side in (old, new) for name in side.may_join([view])]
        is_in_one_model = len(old.models) < 2 and old.models.keys() == new.models.keys()
        has_new_ways = old.may_join([view]) and any(name in self._explores for _, name in explores)
        return (is_in_one_model or not has_new_ways) and not any(self._has_conditions(*each) for each in explores)


def _may_protect_a_field(path: str, record: ViewRecord, project: ResolvedProject) -> bool:
    """Whether a generated file may guard one field more than another.

    A condition in the name of the table is the same for every field, so it does not count.
    """
    return may_protect(project.sources.files[path].replace(record.sql_table_name or "\0", ""))


def _may_keep_anything(project: ResolvedProject) -> bool:
    sources = project.sources
    explores = (node for (key, _), nodes in project.whole.statements.items() if key == "explore" for node in nodes)
    texts = (sources.filled(path) for path in sources.files if not sources.is_stock(path))
    if project.ledger.entries or any(map(may_guard, explores)):
        return True
    return any(may_protect(text) or (sources.records and may_override(text)) for text in texts)


def _has_conditions(project: ResolvedProject, explore: str) -> bool:
    """Whether an explore may guard a view by a condition or a grant of its own, or by those of another view."""
    nodes = project.whole.statements.get(("explore", explore), ())
    views = {name for node in nodes for name in views_named_by(node)}
    has_guarded_views = len(views) > 1 and any(_guards_its_rows(name, project) for name in views)
    return has_guarded_views or any(may_guard(node) or any(node.each("extends")) for node in nodes)


def _guards_its_rows(name: str, project: ResolvedProject) -> bool:
    texts = [project.sources.filled(path) for path in project.files_declaring(name)]
    if any(USER_ATTRIBUTES in text or "SQL_TABLE_NAME" in text for text in texts):
        return True
    view = project.whole.view(name) if any(GRANTS in text for text in texts) else None
    return view is not None and GRANTS in view.block.parameters
