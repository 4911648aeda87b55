"""Tells, with no parse, which generated views cannot open an easier path to any column."""

import re
from collections.abc import Collection
from functools import cache, cached_property

from lookgen.analysis.access.guards import may_guard
from lookgen.analysis.access.paths import Access
from lookgen.analysis.access.withheld import read_by
from lookgen.analysis.lineage.near import is_self_contained
from lookgen.analysis.lineage.origins import GRANTS, USER_ATTRIBUTES, Origin
from lookgen.analysis.lineage.tables import names_of
from lookgen.analysis.resolve.project import ResolvedProject, views_named_by
from lookgen.ledger import How, key_of
from lookgen.record import ViewRecord, is_generated
from lookgen.warehouse.trace import CUTTING_FUNCTIONS, HIDING_FUNCTIONS, Parts

_MASKING = re.compile(rf"{HIDING_FUNCTIONS}|\A(?:{CUTTING_FUNCTIONS})\Z")


def may_protect(text: str) -> bool:
    """Whether a file's text has a grant, a condition on who asks, or a call that could mask a column."""
    before_brackets = {piece[-30:] for piece in text.split("(")[:-1]}
    calls = (match[1] for piece in before_brackets if (match := re.search(r"(\w+)\s*\Z", piece)))
    return GRANTS in text or USER_ATTRIBUTES in text or any(_MASKING.search(name.lower()) for name in calls)


def may_override(text: str) -> bool:
    """Whether a file's text could give one of lookgen's dimensions other SQL."""
    return not is_generated(text) and "sql" in text and bool(re.search(r"view\s*:\s*\+|extends", text))


class Undisputed:
    """The views that are lookgen's alone, are the only way to their tables, and are offered alike wherever they are."""

    def __init__(self, before: Access, after: Access, explores: Collection[str], stock: Collection[str]) -> None:
        """`explores` are those that may differ."""
        self._before, self._after, self._explores, self._stock = before, after, explores, stock
        self._answer, self._has_conditions = cache(self._is_undisputed), cache(_has_conditions)

    def __contains__(self, view: str) -> bool:
        return self._answer(view) or self._is_all_open

    @cached_property
    def _is_all_open(self) -> bool:
        """Whether the project has one model at most, and nothing anywhere that keeps anything from anybody."""
        sides = [side.project for side in (self._before, self._after)]
        if len({*sides[0].models, *sides[1].models}) > 1 or any(side.ledger.entries for side in sides):
            return False
        explores = (
            node
            for side in sides
            for name, nodes in side.whole.statements.items()
            for node in nodes
            if name[0] == "explore"
        )
        texts = (
            (side, side.sources.filled(path))
            for side in sides
            for path in side.sources.files
            if path not in side.sources.stock
        )
        return not any(map(may_guard, explores)) and not any(
            may_protect(text) or (side.sources.records and may_override(text)) for side, text in texts
        )

    def _is_undisputed(self, view: str) -> bool:
        old, new = self._before.project, self._after.project
        paths = new.sources.plain_paths.get(view, [])
        if len(paths) != 1 or not isinstance(record := new.sources.records.get(path := paths[0]), ViewRecord):
            return False
        if not is_self_contained(path, new) or (path not in self._stock and may_protect(new.sources.files[path])):
            return False
        if ("view", view) in old.whole.statements or old.sources.plain_paths.get(view, paths) != paths:
            return False
        if path in old.sources.files and not self._was_alike(path, record):
            return False
        tables = names_of(record, new.sources.constants()) if path not in self._stock else [record.table]
        others = (self._has_other_ways(table, path, side) for table in tables for side in (self._before, self._after))
        return not (tables[1:] or self._may_show_withheld(path, record) or any(others)) and self._is_offered_alike(view)

    def _was_alike(self, path: str, record: ViewRecord) -> bool:
        old = self._before.project
        had = old.sources.records.get(path)
        is_same_table = isinstance(had, ViewRecord) and (had.table, had.sql_table_name) == (
            record.table,
            record.sql_table_name,
        )
        return is_same_table and is_self_contained(path, old) and not may_protect(old.sources.files[path])

    def _may_show_withheld(self, path: str, record: ViewRecord) -> bool:
        """A stock view reads just the columns in its record."""
        ledgers = (side.project.ledger.entries for side in (self._before, self._after))
        entries = list(filter(None, (each.get(key_of(record.table)) for each in ledgers if each)))
        if not any(entry.columns or entry.whole for entry in entries):
            return False
        if path not in self._stock or any(entry.whole is How.EXCLUDED for entry in entries):
            return True
        columns = (Origin((), each.column.lower()) for view in record.all_views for each in view.columns)
        return any(read_by(origin, entry) for origin in columns for entry in entries)

    def _has_other_ways(self, table: Parts, own: str, side: Access) -> bool:
        near = side.state.near
        return bool(near.reaching(table, [path for path in near.files(table) if path != own]))

    def _is_offered_alike(self, view: str) -> bool:
        old, new = self._before.project, self._after.project
        explores = [(side, name) for side in (old, new) for name in side.may_join([view])]
        is_in_one_model = len(old.models) < 2 and old.models.keys() == new.models.keys()
        has_new_ways = old.may_join([view]) and any(name in self._explores for _, name in explores)
        return (is_in_one_model or not has_new_ways) and not any(self._has_conditions(*each) for each in explores)


def _has_conditions(project: ResolvedProject, explore: str) -> bool:
    nodes = project.whole.statements.get(("explore", explore), ())
    paths = (path for node in nodes for name in views_named_by(node) for path in project.files_declaring(name))
    has_guarded_views = any(
        GRANTS in (text := project.sources.files[path]) or USER_ATTRIBUTES in text for path in paths
    )
    return has_guarded_views or any(may_guard(node) or any(node.each("extends")) for node in nodes)
