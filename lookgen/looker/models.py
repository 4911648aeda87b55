"""Asks what Looker says of its models: whose they are, and which view an alias stands for if no file tells."""

from functools import cache
from typing import Any

from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.resolve.sources import IMPORTED, MANIFESTS
from lookgen.errors import GaveUpError, LookgenError
from lookgen.looker.api import LookerApi, segment, understanding

ANY_VIEW = "*"  # of another project's view that extends one of this project's
MOST_EXPLORES = 100
_KINDS = ("dimensions", "measures", "filters", "parameters")
_EXPLORE = "name,view_name,joins(name,from),fields({})".format(
    ",".join(f"{kind}(view,original_view,project_name,source_file)" for kind in _KINDS)
)


class LookerModels:
    def __init__(self, api: LookerApi) -> None:
        self._api, action = api, "list its models"
        listed = api.listing(action, "GET", "/lookml_models", fields="name,project_name,explores(name)")
        with understanding(action):
            self._projects = {each["name"]: each["project_name"] for each in listed}
            self._explores = {each["name"]: {it["name"] for it in each["explores"] or ()} for each in listed}
        self._read: dict[tuple[str, str], Any] = {}  # an answer, or why there is none
        self._is_down = False
        self.views_of = cache(self._views_of)

    def projects_of(self, project: ResolvedProject) -> set[str]:
        """Gives Looker's names for a project, from its models, or from its manifest if it is only imported."""
        if project.models:
            return {name for model in project.models if (name := self._projects.get(model))}
        nodes = (node for path in MANIFESTS for node in project.sources.nodes(path))
        return {node.value for node in nodes if node.key == "project_name"}

    def _views_of(self, project: ResolvedProject, model: str, name: str) -> dict[str, str]:
        """Gives the views of an explore that may be the project's, by alias and in lower case."""
        explore = project.models[model].explore(name) if model in project.models else None
        if explore and not explore.is_open:
            return {alias.lower(): view.lower() for alias, view in explore.view_names.items()}
        if name not in self._explores.get(model, {name}):
            return {}  # it is gone, so what names it is broken already
        action = f"describe explore {name} of model {model}"
        found = self._explore(action, model, name)
        with understanding(action):
            return self._views_in(found, project, model)

    def _explore(self, action: str, model: str, name: str) -> Any:
        if (model, name) not in self._read:
            if self._is_down or len(self._read) >= MOST_EXPLORES:
                raise LookgenError("Not every explore of other projects that may use it was read.")
            try:
                path = f"/lookml_models/{segment(model)}/explores/{segment(name)}"
                self._read[model, name] = self._api.call(action, "GET", path, fields=_EXPLORE)
            except LookgenError as error:
                self._read[model, name], self._is_down = error, isinstance(error, GaveUpError)
        if isinstance(found := self._read[model, name], LookgenError):
            raise found
        return found

    def _views_in(self, explore: Any, project: ResolvedProject, model: str) -> dict[str, str]:
        own, views = self.projects_of(project), {}
        joined = {join["name"]: join.get("from") for join in explore.get("joins") or ()}
        joined.setdefault(explore.get("name"), explore.get("view_name"))
        for field in (field for kind in _KINDS for field in explore["fields"].get(kind) or ()):
            alias, home = field["view"], field.get("project_name")
            view = field.get("original_view") or joined.get(alias) or alias
            is_imported = (field.get("source_file") or "").startswith(IMPORTED)
            if project.whole.exists("view", view):
                if home in own or is_imported or not (own and home):  # names of views repeat between projects
                    views[alias.lower()] = view.lower()
            elif is_imported or (home in own and model not in project.models):
                views[alias.lower()] = ANY_VIEW
        return views
