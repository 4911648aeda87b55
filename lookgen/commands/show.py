from pathlib import Path

from lookgen.analysis.describe import describe
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.commands.running import public
from lookgen.errors import SettingsError
from lookgen.project.local import resolve_folder, seen_from_here
from lookgen.report.lookml import as_lookml
from lookgen.result import Outcome, Result
from lookgen.settings import values
from lookgen.settings.layers import project_folder
from lookgen.text import listed, shown, suggestion


@public
def show(
    name: str, *, model: str | None = None, config: str | Path | None = None, project: str | Path | None = None
) -> Result:
    """A view, an explore, `view.field` or `explore.join` as Looker sees it, with where each parameter was set."""
    root, name = project_folder(config, project), values.trimmed(name, "name")
    resolved, _ = resolve_folder(root)
    models = resolved.models
    if model is not None and model not in models:
        raise SettingsError(f"there is no model {shown(model)}. There are: {listed(sorted(models), 20) or 'none'}.")
    found = describe(resolved, name, {model: models[model]} if model else models)
    if not (found or model):
        found = describe(resolved, name, {"": resolved.whole})
    unreadable = seen_from_here(resolved.sources.faults_so_far(), root)
    if not found:
        doubt = f"\nIt may be in a file that cannot be read: {unreadable[0]}." if unreadable else ""
        where = f"model {model}" if model else "the project"
        raise SettingsError(f"{where} has nothing called {shown(name)}.{_nearest(name, resolved)}{doubt}")
    return Result(Outcome.PASSED, "\n\n".join(map(as_lookml, found)), findings=unreadable, objects=found)


def _nearest(name: str, project: ResolvedProject) -> str:
    owner = name.partition(".")[0]
    if view := project.whole.view(owner):
        return suggestion(name, (f"{owner}.{field}" for field in view.fields))
    return suggestion(owner, [*project.whole.names("view"), *project.whole.names("explore")])
