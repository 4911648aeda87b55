"""Finds the fields and paths that a change adds, and holds those that are easier than the old ones."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from lookgen.analysis.access.easier import Judge, Objection, showed_as_much
from lookgen.analysis.access.paths import Access, Path, Place
from lookgen.analysis.access.undisputed import Undisputed
from lookgen.analysis.access.wording import as_change
from lookgen.analysis.lineage.origins import OF_FIELD
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.lookml.references import Wants
from lookgen.result.changes import Change


class _Objected(NamedTuple):
    objection: Objection
    paths: list[Path]
    models: dict[str, None]


class NewPaths:
    """The fields and paths that a change adds, among the `views` and `explores` that may differ between two states."""

    def __init__(
        self,
        before: Access,
        after: Access,
        views: Collection[str],
        explores: Collection[str],
        by_record: Collection[str],
    ) -> None:
        self._before, self._after, self._explores = before, after, explores
        self._earlier_places = cache(self._places_before)
        self._views = {*views, *self._leaning_on(views)}
        self._is_undisputed = Undisputed(before, after, explores, by_record).__contains__

    @cached_property
    def readers(self) -> list[tuple[Path, str]]:
        """Each new reader, with the name of the model that has it, if any."""
        found: list[tuple[Path, str]] = []
        for name in sorted(name for name in self._views if not self._is_undisputed(name)):
            for model_name, model in _models_with(name, self._after):
                earlier = self._before.project.models.get(model_name) or self._before.project.whole
                old, new = (_readers(name, *each) for each in ((earlier, self._before), (model, self._after)))
                found += ((each, model_name) for each in _new_among(new, old))
        return found

    @cached_property
    def paths(self) -> list[Path]:
        of_views = (
            place for name in self._views if not self._is_undisputed(name) for place in self._after.places_of(name)
        )
        found: list[Path] = []
        for place in sorted({*of_views, *self._places_of_explores}, key=_in_order):
            if not self._is_undisputed(place.explore.view_names[place.alias]):
                earlier = self._earlier_places(place.explore.name).get((place.model_name, place.alias))
                found += _new_among(self._after.paths(place), self._before.paths(earlier) if earlier else ())
        return found

    def undisputed_places(self) -> list[Place]:
        """Lists the new places that `paths` leaves out. None is an easier way to a column, but one may be its first."""
        new = filter(self._is_new, self._places_of_explores)
        return sorted((each for each in new if self._is_undisputed(each.explore.view_names[each.alias])), key=_in_order)

    def holds(self) -> list[Change]:
        """Lists the holds for the new paths that are easier than the old ones.

        Each field gets one hold, and so does each view of an explore. A field's stands for every explore.
        """
        judge, objected = Judge(self._before, self._after), dict[Hashable, _Objected]()
        for path, model in (*self.readers, *((each, each.place.model_name) for each in self.paths if each.place)):
            field = path.view.name, path.block.name if path.name else "", None
            key = (path.place.explore.name, path.place.alias) if path.place else field
            if not (path.place and field in objected) and (objection := judge.objection_to(path)):
                own = objected.setdefault(key, _Objected(objection, [], {}))
                own.paths.append(path)
                own.models.update({model: None} if model else {})
        changes = [
            replace(as_change(objection, paths, is_new_place=self._is_new(paths[0].place)), models=tuple(models))
            for objection, paths, models in objected.values()
        ]
        whole = {each.view for each in changes if not (each.fields or each.explore)}
        return _by_column([each for each in changes if each.view not in whole or not (each.fields or each.explore)])

    @cached_property
    def _places_of_explores(self) -> list[Place]:
        return [place for name in self._explores for place in self._after.places_in(name)]

    def _is_new(self, place: Place | None) -> bool:
        return place is not None and (place.model_name, place.alias) not in self._earlier_places(place.explore.name)

    def _places_before(self, explore: str) -> dict[tuple[str, str], Place]:
        return {(each.model_name, each.alias): each for each in self._before.places_in(explore)}

    def _leaning_on(self, views: Collection[str]) -> Iterator[str]:
        """Yields people's views that name a field or a derived column which one of `views` has only now got."""
        before, after = self._before.project, self._after.project
        peoples = [path for path in after.paths if path not in after.sources.records]
        peoples = [path for path in peoples if any(name not in views for _, name in after.sources.declares(path))]
        known = [name for name in views if before.whole.plain_paths(name) or ("view", name) in before.whole.statements]
        for model, (key, name) in after.declared_in(after.sources.mentioning(known, peoples)):
            view = model.view(name) if key == "view" and name not in views else None
            for found in (each for own in view.references.values() for each in own) if view else ():
                target = found.name if found.wants is Wants.VIEW else found.view
                old, new = (before.whole.view(target), model.view(target)) if target in views else (None, None)
                if old and new and (old.derived_table if found.wants is Wants.VIEW else _gains(old, new, found.name)):
                    yield name


def _in_order(place: Place) -> tuple[str, str, str]:
    return place.model_name, place.explore.name, place.alias


def _gains(old: View, new: View, field: str) -> bool:
    return field in new.fields and field not in old.fields


def _models_with(view: str, access: Access) -> list[tuple[str, Model]]:
    """Lists the models in which a view is to be judged, each with its name.

    A view that no model includes counts if it is lookgen's, or if the project has no model.
    """
    project = access.project
    models = [(name, model) for name, model in project.models.items() if model.exists("view", view)]
    if not models and (view in project.sources.generated_views or not project.models):
        models = [("", project.whole)]
    return [(name, model) for name, model in models if not model.is_abstract("view", view)]


def _readers(name: str, model: Model, access: Access) -> list[Path]:
    view: View | None = model.view(name) or access.project.whole.view(name)
    return access.readers(view, model) if view else []


def _new_among(new: Iterable[Path], old: Iterable[Path]) -> Iterator[Path]:
    """Yields the new paths, less each that the same field had before with no more guards."""
    had: dict[tuple[object, ...], list[Path]] = {}
    for each in old:
        had.setdefault((each.name, each.origin.table, each.origin.path), []).append(each)
    names = {name for name, *_ in had}
    for each in (each for each in new if not each.is_blank):
        if each.origin.table[0] == OF_FIELD and each.name in names and (each.name, *each.origin[:2]) not in had:
            continue  # it read that field before the field had a grant
        alike = had.get((each.name, each.origin.table, each.origin.path), ())
        if not any(
            showed_as_much(earlier, each) and earlier.origin.without <= each.origin.without for earlier in alike
        ):
            yield each


def _by_column(changes: Iterable[Change]) -> list[Change]:
    """Merges into one change those of all the fields that lookgen makes of one column."""
    found: dict[object, Change] = {}
    for change in changes:
        first = found.setdefault((change.view, change.column) if change.column else change, change)
        if first is not change:
            found[change.view, change.column] = replace(first, fields=first.fields + change.fields)
    return list(found.values())
