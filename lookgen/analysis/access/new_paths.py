"""Finds the fields and paths that a change adds, and holds those that are easier than the old ones."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from lookgen.analysis.access.advice import keep_it_out
from lookgen.analysis.access.easier import Judge, Objection, showed_as_much
from lookgen.analysis.access.paths import Access, Path, Place
from lookgen.analysis.access.undisputed import Undisputed
from lookgen.analysis.lineage.origins import OF_FIELD
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.changes import Change, ChangeKind
from lookgen.lookml.references import Wants
from lookgen.record import is_generated
from lookgen.text import listed, shown


class NewPaths:
    """`views` and `explores` are the names of all that may differ between the two states."""

    def __init__(
        self, before: Access, after: Access, views: Collection[str], explores: Collection[str], stock: Collection[str]
    ) -> None:
        self._before, self._after, self._explores = before, after, explores
        self._views = {*views, *self._leaning_on(views)}
        self._is_undisputed = Undisputed(before, after, explores, stock).__contains__

    @cached_property
    def readers(self) -> list[tuple[Path, str]]:
        """Each with the name of the model that has it, if any."""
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
        of_explores = (place for name in self._explores for place in self._after.places_in(name))
        found: list[Path] = []
        for place in sorted(
            {*of_views, *of_explores}, key=lambda each: (each.model_name, each.explore.name, each.alias)
        ):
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
            message = f"explore {explore.name} would reach {reached}{',' * why.startswith('but')} {why}".replace(
                ",,", ","
            )
            change = replace(
                change, message=message, explore=explore.name, join=alias * (alias in explore.joins), fields=()
            )
            return change.at(path.condition or explore.joins.get(alias, explore.block).node, objection.guard or None)
        column = (view.record.fields.get(path.name) if view.record else None) if names else None
        if view.record and objection.is_withheld and is_generated(path.block.layers[0].source.text):
            what = (
                f"column {shown(column.column)}" if column else path if names else f"table {shown(view.record.table)}"
            )
            why = "it was excluded until now" if why.startswith("table") else why
            fix = keep_it_out(kind, view.record.table, [column.column] if column else [])
            change = replace(change, message=f"view {view.name} would publish {what}, but {why}", fix=fix)
            return replace(change, column=column.column if column else "").at(path.block.layers[0])
        why = f"reads a column {why}" if why.startswith("that") else why
        return replace(change, message=f"{path} is new and open to all, but {why}").at(
            path.block.node, objection.guard or None
        )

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
                old, new = (before.whole.view(target), model.view(target)) if target in views else (None, None)
                if old and new and (old.derived_table if found.wants is Wants.VIEW else _gains(old, new, found.name)):
                    yield name


def _gains(old: View, new: View, field: str) -> bool:
    return field in new.fields and field not in old.fields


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
    names = {name for name, *_ in had}
    for each in new:
        if each.origin.table[0] == OF_FIELD and each.name in names and (each.name, *each.origin[:2]) not in had:
            continue  # it read that field before the field had a grant
        alike = had.get((each.name, each.origin.table, each.origin.path), ())
        if not any(
            showed_as_much(earlier, each) and earlier.origin.without <= each.origin.without for earlier in alike
        ):
            yield each


def _by_column(changes: Iterable[Change]) -> list[Change]:
    """The fields that lookgen makes of one column are one change."""
    found: dict[object, Change] = {}
    for change in changes:
        first = found.setdefault((change.view, change.column) if change.column else change, change)
        if first is not change:
            found[change.view, change.column] = replace(first, fields=first.fields + change.fields)
    return list(found.values())
