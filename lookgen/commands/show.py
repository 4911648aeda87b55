from collections.abc import Mapping
from pathlib import Path

from lookgen.analysis.describe import describe, flat_statements
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.commands.load import check_readable, whole_model
from lookgen.commands.running import public
from lookgen.errors import SettingsError
from lookgen.lookml.through_lkml import file_text
from lookgen.plumbing.text import listed, shown, suggestion
from lookgen.project.local import models_named, resolve_folder, seen_from_here
from lookgen.report.lookml import as_lookml
from lookgen.result import Outcome
from lookgen.result.kinds import ShowResult
from lookgen.settings import values
from lookgen.settings.layers import project_folder


@public
def show(
    name: str | None = None,
    *,
    flat: bool = False,
    model: str | None = None,
    config: str | Path | None = None,
    project: str | Path | None = None,
) -> ShowResult:
    """Shows a view, an explore, `view.field` or `explore.join` as Looker sees it, with where each parameter was set.

    With `flat`, the result's summary is plain LookML, with no places or defaults. With no name, it is the whole model.
    """
    if name is None and not flat:
        raise SettingsError("name a view, an explore, view.field or explore.join, or give --flat for a whole model.")
    root = project_folder(config, project)
    resolved, _ = resolve_folder(root)
    if name is None:
        return ShowResult(Outcome.PASSED, file_text(whole_model(resolved, model, root)))
    name, models = values.trimmed(name, "name"), models_named(resolved, model)
    found = describe(resolved, name, models)
    if not (found or model):
        models = {"": resolved.whole}
        found = describe(resolved, name, models)
    unreadable = seen_from_here(resolved.sources.faults_so_far(), root)
    if not found:
        doubt = f"It may be in a file that cannot be read: {unreadable[0]}." if unreadable else ""
        where = f"model {model}" if model else "the project"
        raise SettingsError(f"{where} has nothing called {shown(name)}.{_nearest(name, resolved)}", advice=doubt)
    if flat:
        return ShowResult(Outcome.PASSED, _flat(name, models, resolved, root), objects=found)
    return ShowResult(Outcome.PASSED, "\n\n".join(map(as_lookml, found)), findings=unreadable, objects=found)


def _flat(name: str, models: Mapping[str, Model], project: ResolvedProject, root: Path) -> str:
    """Writes what has the name as plain LookML, provided that no two models resolve it differently."""
    having = {key: found for key, model in models.items() if (found := flat_statements(model, name))}
    check_readable((models[key] for key in having), project, root)
    fullest = max(having.values(), key=len)  # another model may have the view, and not its explore
    if len({file_text([each]) for found in having.values() for each in found}) > len(fullest):
        raise SettingsError(
            f"the models {listed(sorted(having), 20)} do not all have the same {shown(name)}.",
            advice="Name one with --model, or in Python with model=.",
        )
    return file_text(fullest)


def _nearest(name: str, project: ResolvedProject) -> str:
    owner = name.partition(".")[0]
    if view := project.whole.view(owner):
        return suggestion(name, (f"{owner}.{field}" for field in view.fields))
    return suggestion(owner, [*project.whole.names("view"), *project.whole.names("explore")])
