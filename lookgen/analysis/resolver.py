"""Follows one reference to what it names, and reports it if that is not there."""

from collections.abc import Sequence

from lookgen.analysis.merged import Explore, View
from lookgen.analysis.node import Node
from lookgen.analysis.references import Reference, Wants
from lookgen.analysis.scope import Scope, Scopes
from lookgen.analysis.survey import Place, Survey


class Resolver:
    def __init__(self, scopes: Scopes, scope: Scope, survey: Survey) -> None:
        self.scopes, self.scope, self.survey = scopes, scope, survey

    def require(self, key: str, name: str, node: Node, who: str, verb: str, line: int | None = None) -> None:
        """Reports a view or an explore that this model cannot see."""
        if self.scope.may_exist(key, name) or "@{" in name:
            if key == "view" and not self.scope.base_of(key, name):  # taken to be an imported project's
                self.survey.definitions.setdefault((name, ""), set()).add(Place(node.path, line or node.line, who))
            return
        if elsewhere := self.scopes.everything.base_of(key, name):
            problem, fix = f"{self.scope.root} does not include", f"Include /{elsewhere.path}."
        else:
            problem, fix = "does not exist", self.survey.nearest(name, self.scopes.everything.names(key))
        self.survey.report(f"unknown-{key}", node, who, name, f"{who} {verb} {key} {name}, which {problem}", fix, line)

    def from_view(self, found: Reference, view: View, who: str) -> None:
        """Another view's name means whatever it does in the explores that this view is joined in."""
        if found.wants is Wants.VIEW:
            # Looker resolves these only where the view is used, so another model's file will do.
            if not self.scopes.everything.base_of("view", found.name):
                self.require("view", found.name, found.node, who, "uses", found.line)
        elif found.view in ("", view.name):
            if not (self._names_a_view(found) and self._meanings(found.name)):
                self._in_any([view], found, who)
        else:
            self._in_another_view(found, view, who)

    def from_explore(self, found: Reference, explore: Explore, who: str, home: str = "") -> None:
        """`home` is the alias that an unqualified name belongs to, if it is not the explore's own."""
        if found.wants is Wants.VIEW:
            self.require("view", found.name, found.node, who, "uses", found.line)
        elif found.view in explore.views:
            self._in_any([explore.views[found.view]], found, who)
        elif explore.is_open or (self._names_a_view(found) and found.name in explore.views):
            return
        elif not found.view:
            self._in_any([explore.views[home or explore.base], *explore.views.values()], found, who)
        else:
            message = f"{who} uses {found}, but explore {explore.name} has no view {found.view}"
            fix = self.survey.nearest(found.view, explore.views)
            self.survey.report("unknown-view", found.node, who, found.view, message, fix, found.line)

    def find_explore(self, name: str) -> Explore | None:
        """Looker resolves an explore only where the view that names it is used, so any model's will do."""
        scopes = (self.scope, *self.scopes.models.values(), self.scopes.everything)
        return next((explore for scope in scopes if (explore := scope.explore(name))), None)

    def _in_another_view(self, found: Reference, view: View, who: str) -> None:
        beside = [
            (explore, other)
            for explore, other in self.scope.aliases.get(found.view, ())
            if view in explore.views.values()
        ]
        for explore, other in beside:
            if "fields" not in explore.block.parameters:  # which may leave this field out
                self._in_any([other], found, who)
        if meanings := [other for _, other in beside] or self._meanings(found.view):
            self._in_any(meanings, found, who)
        else:
            self.require("view", found.view, found.node, who, "uses", found.line)

    def _meanings(self, alias: str) -> list[View | None]:
        """Every view that a name could stand for, here or else anywhere in the project."""
        found: list[View | None] = []
        for scope in (self.scope, self.scopes.everything):
            found += [view] if (view := scope.view(alias)) else []
            found += [view for _, view in scope.aliases.get(alias, ())]
            if found:
                break
        return found

    def _names_a_view(self, found: Reference) -> bool:
        return not found.view and found.wants in (Wants.FIELD_OR_VIEW, Wants.SET)

    def _in_any(self, views: Sequence[View | None], found: Reference, who: str) -> None:
        """A view that is None is missing, and reported where it is joined."""
        for view in views:
            if view is None:
                return
            if found.wants is Wants.SET:
                if view.has_set(found.name):
                    return
            elif view.has_field(found.name, or_group=found.wants is Wants.LISTED):
                self.survey.use(view, found.name, found.node, found.line, who)
                return
        if views[0]:
            noun = "set" if found.wants is Wants.SET else "field"
            self.survey.missing_field(views[0], found.name, found.node, found.line, who, noun)
