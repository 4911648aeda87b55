from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lookgen.analysis.resolve.flat import flat_model
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.commands.running import public
from lookgen.errors import LookgenError, SettingsError
from lookgen.lookml.through_lkml import as_dictionary
from lookgen.lookml.tree import Node
from lookgen.plumbing.text import counted, listed
from lookgen.project.local import models_named, resolve_folder, seen_from_here
from lookgen.settings.layers import project_folder


@public
def load(
    project: str | Path | None = None, model: str | None = None, *, config: str | Path | None = None
) -> dict[str, Any]:
    """Gives a model as Looker sees it, as a dictionary in the shape that `lkml.load` gives.

    Includes, refinements, `extends` and constants are applied. `model` is needed if the project has several.
    """
    root = project_folder(config, project)
    resolved, _ = resolve_folder(root)
    statements = whole_model(resolved, model, root)
    try:
        return as_dictionary(statements)
    except KeyError as error:
        raise LookgenError(
            f"lkml's dictionary cannot hold this model. {error.args[0]}", advice="lookgen show --flat prints all of it."
        ) from None


def whole_model(project: ResolvedProject, name: str | None, root: Path) -> list[Node]:
    """Flattens the model of that name, or else the only one. A project that has no model is taken whole."""
    models = models_named(project, name)
    if len(models) > 1:  # taken together, they could give a view that none of them has
        raise SettingsError(
            f"the project has {counted(len(models), 'model')}: {listed(sorted(models), 20)}.",
            advice="Name one with --model, or in Python with model=.",
        )
    model = next(iter(models.values()), None) or project.whole
    statements = list(flat_model(model))
    check_readable([model], project, root)
    return statements


def check_readable(models: Iterable[Model], project: ResolvedProject, root: Path) -> None:
    """Raises an error if one of the models includes a file that was needed, and could not be read."""
    faults = [each for each in project.sources.faults_so_far() if each.place not in project.sources.dashboards]
    if included := [each for model in models for each in faults if model.includes_file(each.place)]:
        raise LookgenError(
            f"{seen_from_here(included, root)[0]}, so part of the model would be missing.",
            advice="Mend that file. lookgen lint lists all such faults.",
        )
