"""The one comparison of two projects. The verdict, the pull request's text and `lookgen diff` all read its list."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lookgen.analysis.compare.arrivals import with_arrivals_judged
from lookgen.analysis.compare.columns import new_schemas
from lookgen.analysis.compare.dashboard_filters import with_grants_judged
from lookgen.analysis.compare.definitions import compare_definitions, compare_manifest_settings
from lookgen.analysis.compare.derived import with_columns_judged
from lookgen.analysis.compare.lists import lists_that_differ
from lookgen.analysis.compare.models import ModelComparison
from lookgen.analysis.compare.sides import Sides
from lookgen.analysis.resolve.model import Name
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.resolve.sources import MANIFESTS
from lookgen.findings import Finding
from lookgen.result.changes import Change, ChangeKind
from lookgen.stored.record import ViewRecord
from lookgen.warehouse.syntax import SqlSyntax


@dataclass
class Comparison:
    changes: list[Change]
    paths: list[str]  # of the files that differ
    names: set[Name]  # the blocks that may have come, gone or changed
    unseen: list[str]  # files that differ, that no model includes, and that are people's or cannot be read

    @property
    def views(self) -> set[str]:
        return {name for key, name in self.names if key == "view"}


def compare(old: ResolvedProject, new: ResolvedProject, syntax: SqlSyntax | None = None) -> Comparison:
    sides = Sides(old, new, syntax)
    paths = list(sides.declared)
    loose = [
        path for path in paths if path not in MANIFESTS and not (old.is_in_a_model(path) or new.is_in_a_model(path))
    ]
    generated = old.sources.records.keys() | new.sources.records.keys()
    unseen = {path for path in loose if path not in generated} if old.models or new.models else set()

    # Looker never opens such a file, so neither may it hide the changes to a view that it seems to define.
    unread = {path for path in loose if (old.models or new.models) and sides.fault(path)}
    for path in unread:
        for declared in sides.declared[path]:
            sides.touched[declared].remove(path)
    unseen |= unread

    by_model, suspects = _in_models(sides)
    views = {name for key, name in (*sides.touched, *suspects) if key == "view"}
    others = [
        *_outside_models([path for path in loose if path not in unseen], sides),
        *_of_manifests(old, new),
        *new_schemas(old.sources.generated_views.values(), _new_views(old, new), syntax),
        *(_unreadable(fault, new) for path in paths if (fault := sides.fault(path)) and path not in unseen),
    ]
    seen_by: dict[Change, list[str]] = {}
    for name, found in by_model.items():
        for change in found:
            seen_by.setdefault(change, []).append(name)
    changes = [replace(change, models=tuple(dict.fromkeys(models))) for change, models in seen_by.items()]
    changes += (change for change in dict.fromkeys(others) if change not in seen_by)
    changes += lists_that_differ(old, new, views)
    changes = with_columns_judged(changes, old, new, syntax)
    changes = with_grants_judged(with_arrivals_judged(changes, old, new, syntax), new)
    return Comparison(changes, paths, {*sides.touched, *suspects}, sorted(unseen))


def _in_models(sides: Sides) -> tuple[dict[str, list[Change]], set[Name]]:
    """Gives the changes by model, and all that was compared.

    Each name is done in all models at once, so that its file can be released.
    """
    old, new = sides.old, sides.new
    found: dict[str, list[Change]] = {name: [] for name in sorted(old.models.keys() | new.models.keys())}
    comparisons = {
        name: ModelComparison(old.models.get(name) or old.nothing, model, sides) for name, model in new.models.items()
    }
    suspects = {name: comparison.suspects(sides.touched) for name, comparison in comparisons.items()}
    everywhere = set[Name]().union(*suspects.values())

    def in_each_model(suspect: Name) -> list[tuple[str, Change]]:
        models = (name for name in comparisons if suspect in suspects[name])
        return [(name, change) for name in models for change in comparisons[name].of(*suspect)]

    for name, change in sides.compare_each(everywhere, in_each_model):
        found[name].append(change)
    for name, changes in found.items():
        if name not in new.models:
            place = old.models[name].root
            changes.append(Change(ChangeKind.VIEW_REMOVED, f"model {name} is removed", before=name, place=place))
        elif not ((place := new.models[name].root) in sides.declared and sides.fault(place)):
            added = Change(ChangeKind.EXPLORE_ADDED, f"model {name} is added", place=place)
            changes += comparisons[name].of_the_model() if name in old.models else [added]
    return found, everywhere


def _new_views(old: ResolvedProject, new: ResolvedProject) -> Iterator[ViewRecord]:
    """Yields the generated views that were not there before, neither generated nor hand-written."""
    known, views = old.sources.generated_views, new.sources.generated_views
    return (each for name, each in views.items() if name not in known and not old.whole.exists("view", name))


def _unreadable(fault: Finding, project: ResolvedProject) -> Change:
    message = f"{fault.place} cannot be read, before or after, so what changes there cannot be told ({fault.message})"
    models = tuple(name for name, model in project.models.items() if model.includes_file(fault.place))
    return Change(ChangeKind.UNREADABLE, message, models, place=fault.place, line=fault.line)


def _outside_models(paths: Sequence[str], sides: Sides) -> Iterator[Change]:
    """Compares files that no model includes, since another project may import them, or a model come to."""
    if not paths:
        return
    old, new = sides.old, sides.new
    whole, has_namesakes = ModelComparison(old.whole, new.whole, sides), old.whole.namesakes | new.whole.namesakes
    touched = {name for path in paths for name in sides.declared[path]}
    suspects = touched if old.models or new.models else whole.suspects(touched)
    yield from _changes_of(suspects - has_namesakes, whole, sides)
    for path in paths:
        if names := sides.declared[path] & has_namesakes:
            yield from _changes_of(names, ModelComparison(old.models_of(path)[0], new.models_of(path)[0], sides), sides)


def _changes_of(names: set[Name], comparison: ModelComparison, sides: Sides) -> list[Change]:
    return sides.compare_each(names, lambda name: list(comparison.of(*name)))


def _of_manifests(old: ResolvedProject, new: ResolvedProject) -> Iterator[Change]:
    """Compares the manifests, but for their constants, whose changes show where they are used."""
    for path in MANIFESTS:
        yield from compare_manifest_settings(old.sources.nodes(path), new.sources.nodes(path))
        before, after = (
            {
                (node.key, node.value or node.get("project")): [node]
                for node in project.sources.nodes(path)
                if node.children is not None and node.key != "constant"
            }
            for project in (old, new)
        )
        for name in sorted(before.keys() | after.keys()):
            yield from compare_definitions(before.get(name, []), after.get(name, []))
