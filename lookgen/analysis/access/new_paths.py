"""Finds the fields and paths that a change adds, and holds those that are easier than the old ones."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

from lookgen.analysis.access.advice import keep_it_out
from lookgen.analysis.access.easier import Judge, Objection, showed_as_much
from lookgen.analysis.access.guards import may_guard
from lookgen.analysis.access.paths import Access, Path, Place
from lookgen.analysis.lineage.near import is_self_contained
from lookgen.analysis.lineage.origins import GRANTS, ROWS, USER_ATTRIBUTES
from lookgen.analysis.lineage.tables import folded, word_of
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.changes import Change, ChangeKind
from lookgen.ledger import key_of
from lookgen.lookml.references import Wants
from lookgen.record import is_generated
from lookgen.text import listed, shown
from lookgen.warehouse.trace import CUTTING_FUNCTIONS, HIDING_FUNCTIONS

_MASKING_CALL = re.compile(rf"(?:{HIDING_FUNCTIONS}|\b(?:{CUTTING_FUNCTIONS}))\w*\s*\(")


def may_protect(text: str) -> bool:
    """Whether a file's text has a grant, a condition on who asks, or a call that could mask a column."""
    return GRANTS in text or USER_ATTRIBUTES in text or ("(" in text and bool(_MASKING_CALL.search(text.lower())))


class NewPaths:
    """`views` and `explores` are the names of all that may differ between the two states."""

    def __init__(self, before: Access, after: Access, views: Collection[str], explores: Collection[str]) -> None:
        self._before, self._after, self._explores = before, after, explores
        self._views = {*views, *self._leaning_on(views)}
        self._is_undisputed = cache(self._nothing_is_kept_from)

    @cached_property
    def readers(self) -> list[tuple[Path, str]]:
        """Each with the name of the model that has it, if any."""
        found = []
        for name in sorted(name for name in self._views if not self._is_undisputed(name)):
            for model_name, model in _models_with(name, self._after):
                earlier = self._before.project.models.get(model_name) or self._before.project.whole
                old, new = (_readers(name, *each) for each in ((earlier, self._before), (model, self._after)))
                found += ((each, model_name) for each in _new_among(new, old))
        return found

    @cached_property
    def paths(self) -> list[Path]:
        of_views = (place for name in self._views if not self._is_undisputed(name) for place in self._after.places_of(name))
        of_explores = (place for name in self._explores for place in self._after.places_in(name))
        found = []
        for place in sorted({*of_views, *of_explores}, key=lambda each: (each.model_name, each.explore.name, each.alias)):
            if not self._is_undisputed(place.explore.view_names[place.alias]):
                earlier = self._earlier_places(place.explore.name).get((place.model_name, place.alias))
                found += _new_among(self._after.paths(place), self._before.paths(earlier) if earlier else ())
        return found

    def holds(self) -> list[Change]:
        judge = Judge(self._before, self._after)
        objected: dict[tuple[object, ...], tuple[Objection, list[Path], list[str]]] = {}
        for path, model in (*self.readers, *((each, each.place.model_name) for each in self.paths if each.place)):
            own = "reader", path.view.name, path.block.name if path.name else ""
            key = (path.place.explore.name, path.place.alias) if path.place else own
            if not (path.place and own in objected) and (objection := judge.objection_to(path)):
                _, paths, models = objected.setdefault(key, (objection, [], []))
                paths.append(path)
                models.append(model)
        changes = [self._as_change(*each) for each in objected.values()]
        whole = {each.view for each in changes if not (each.fields or each.explore)}
        return _by_column([each for each in changes if each.view not in whole or not (each.fields or each.explore)])

    def _as_change(self, objection: Objection, paths: Sequence[Path], models: Sequence[str]) -> Change:
        path, names = paths[0], tuple(dict.fromkeys(each.name for each in paths if each.name))
        view, place, why = path.view, path.place, objection.why
        kind = ChangeKind.WAS_WITHHELD if objection.is_withheld else ChangeKind.ACCESS_WIDENED
        change = Change(kind, "", tuple(filter(None, dict.fromkeys(models))), view=view.name, fields=names)
        if place:
            explore, alias = place.explore, place.alias
            why = why if why.startswith("without") else f"but {'it ' * why.startswith('shows')}{why}"
            if (place.model_name, alias) in self._earlier_places(explore.name) and names:
                fields = tuple(f"{alias}.{name}" for name in names)
                message = f"explore {explore.name} gains {listed(fields, 3)}, {why}"
                change = replace(change, message=message, explore=explore.name, fields=fields)
                return change.at(path.block.node, before=objection.guard or None)
            reached = f"{view.name}, as {alias}," if alias in explore.joins and alias != view.name else view.name
            message = f"explore {explore.name} would reach {reached}{',' * why.startswith('but')} {why}".replace(",,", ",")
            change = replace(change, message=message, explore=explore.name, join=alias * (alias in explore.joins), fields=())
            return change.at(path.condition or explore.joins.get(alias, explore.block).node, objection.guard or None)
        column = (view.record.fields.get(path.name) if view.record else None) if names else None
        if view.record and objection.is_withheld and is_generated(path.block.layers[0].source.text):
            what = f"column {shown(column.column)}" if column else path if names else f"table {shown(view.record.table)}"
            why = "it was excluded until now" if why.startswith("table") else why
            fix = keep_it_out(kind, view.record.table, [column.column] if column else [])
            change = replace(change, message=f"view {view.name} would publish {what}, but {why}", fix=fix)
            return replace(change, column=column.column if column else "").at(path.block.layers[0])
        why = f"reads a column {why}" if why.startswith("that") else why
        return replace(change, message=f"{path} is new and open to all, but {why}").at(path.block.node, objection.guard or None)

    def _earlier_places(self, explore: str) -> dict[tuple[str, str], Place]:
        return {(each.model_name, each.alias): each for each in self._before.places_in(explore)}

    def _leaning_on(self, views: Collection[str]) -> Iterator[str]:
        """People's views that name a field or a derived column which one of those has only now got."""
        before, after = self._before.project, self._after.project
        peoples = [path for path in after.paths if path not in after.sources.records]
        known = [name for name in views if before.whole.plain_paths(name) or ("view", name) in before.whole.statements]
        for model, (key, name) in after.declared_in(after.sources.mentioning(known, peoples)):
            view = model.view(name) if key == "view" and name not in views else None
            for found in (each for own in view.references.values() for each in own) if view else ():
                target = found.name if found.wants is Wants.VIEW else found.view
                if target in views and (old := before.whole.view(target)) and (new := model.view(target)):
                    if old.derived_table if found.wants is Wants.VIEW else found.name in new.fields.keys() - old.fields:
                        yield name

    def _nothing_is_kept_from(self, name: str) -> bool:
        """Whether a view is lookgen's alone, is the only way to its table, and is offered alike wherever it is.

        No path through such a view can be easier than another, so it need not be parsed.
        """
        for side in (self._after, self._before):
            sources, paths = side.project.sources, side.project.sources.plain_paths.get(name, [])
            if not paths and side is self._before and ("view", name) not in side.project.whole.statements:
                paths = []
            elif len(paths) != 1 or not is_self_contained(paths[0], side.project):
                return False
            table = self._after.project.sources.generated_views[name].table
            if key_of(table) in side.project.ledger.entries and side.project.ledger.entries[key_of(table)].columns:
                return False
            if key_of(table) in side.project.ledger.entries and side.project.ledger.entries[key_of(table)].whole:
                return False
            if any(may_protect(sources.files[path]) for path in paths if path not in sources.stock):
                return False
            if paths and sources.generated_views[name].table != table:
                return False
            if self._has_other_ways(folded(table), paths, side):
                return False
        return self._is_offered_alike(name)

    def _has_other_ways(self, table: tuple[str, ...], own: Collection[str], side: Access) -> bool:
        sources = side.project.sources
        others = [path for path in side.state.near.files(table) if path not in own]
        views = [path for path in others if any(key == "view" for key, _ in sources.declares(path))]
        has_joins = any("sql_table_name" in sources.files[path] for path in others if path not in views)
        return has_joins or any(
            word_of(table[-1]) in (words := side.state.near.of_view(view, model)) or "*" in words
            for model, (key, name) in side.project.declared_in(views)
            if key == "view" and (view := model.view(name))
        )

    def _is_offered_alike(self, view: str) -> bool:
        old, new = self._before.project, self._after.project
        explores = [(side, name) for side in (old, new) for name in side.may_join([view])]
        if not old.may_join([view]):
            return not any(self._has_conditions(*each) for each in explores)
        has_new_ways = any(name in self._explores for _, name in explores)
        is_in_one_model = len(old.models) < 2 and old.models.keys() == new.models.keys()
        return (is_in_one_model or not has_new_ways) and not any(self._has_conditions(*each) for each in explores)

    @staticmethod
    def _has_conditions(project: ResolvedProject, explore: str) -> bool:
        nodes = project.whole.statements.get(("explore", explore), ())
        return any(may_guard(node) or any(node.each("extends")) for node in nodes)


def _models_with(view: str, access: Access) -> list[tuple[str, Model]]:
    """A view that no model includes counts if it is lookgen's, or if the project has no model."""
    project = access.project
    models = [(name, model) for name, model in project.models.items() if model.exists("view", view)]
    if not models and (view in project.sources.generated_views or not project.models):
        models = [("", project.whole)]
    return [(name, model) for name, model in models if not model.is_abstract("view", view)]


def _readers(name: str, model: Model, access: Access) -> list[Path]:
    view: View | None = model.view(name) or access.project.whole.view(name)
    return access.readers(view, model) if view else []


def _new_among(new: Iterable[Path], old: Iterable[Path]) -> Iterator[Path]:
    """Leaves out each that the same field had before, with no more guards."""
    had: dict[tuple[object, ...], list[Path]] = {}
    for each in old:
        had.setdefault((each.name, each.origin.table, each.origin.path), []).append(each)
    for each in new:
        alike = had.get((each.name, each.origin.table, each.origin.path), ())
        if not any(showed_as_much(earlier, each) and earlier.origin.without <= each.origin.without for earlier in alike):
            yield each


def _by_column(changes: Iterable[Change]) -> list[Change]:
    """The fields that lookgen makes of one column are one change."""
    found: dict[object, Change] = {}
    for change in changes:
        first = found.setdefault((change.view, change.column) if change.column else change, change)
        if first is not change:
            found[change.view, change.column] = replace(first, fields=first.fields + change.fields)
    return list(found.values())
