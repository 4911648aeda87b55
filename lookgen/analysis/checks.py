"""Checks a whole project, model by model."""

from lookgen.analysis.dashboards import check_dashboards
from lookgen.analysis.explore_checks import check_explore, check_test
from lookgen.analysis.merged import Block
from lookgen.analysis.node import Node
from lookgen.analysis.references import Wants, parameters_in, references_in
from lookgen.analysis.resolver import Resolver
from lookgen.analysis.scope import MAX_EXTENDS, Scopes, parents_in, stands_alone
from lookgen.analysis.sources import Sources
from lookgen.analysis.survey import Survey
from lookgen.analysis.tables import TableIndex
from lookgen.analysis.view_checks import check_view


def survey_project(sources: Sources, earlier: Sources | None = None) -> Survey:
    """`earlier` is the project before a change. What has gone since is in no imported project either."""
    earlier = earlier or sources
    changed = [path for path, record in earlier.generated.items() if sources.generated.get(path) is not record]
    gone = _names(earlier, changed) - _names(sources, changed) - sources.generated_views.keys()
    survey, scopes = Survey(sources, TableIndex(earlier.generated.values())), Scopes(sources, gone)
    for path in sources.handwritten:
        if fault := sources.fault(path):
            survey.add(fault)
        for node in sources.includes(path).missing:
            survey.report("missing-include", node, "", node.value, f'it includes "{node.value}", which does not exist')
    for scope in scopes.all:
        _check_scope(Resolver(scopes, scope, survey))
    for path in sources.dashboards:
        check_dashboards(path, scopes, survey)
    return survey


def _names(sources: Sources, paths: list[str]) -> set[str]:
    records = [view for path in paths if path in sources.generated for view in sources.generated[path].all_views]
    return {name for record in records for name in (record.view, *(f"{record.view}.{f}" for f in record.fields))}


def _check_scope(resolver: Resolver) -> None:
    scope, survey = resolver.scope, resolver.survey
    is_model = scope.root in resolver.scopes.in_models
    for (key, name), nodes in scope.nodes.items():
        if not is_model and all(node.path in resolver.scopes.in_models for node in nodes):
            continue  # checked with its models
        if key in ("view", "explore"):
            _check_declarations(key, name, nodes, resolver)
        if key == "view" and (view := scope.view(name)) and stands_alone(scope, key, name):
            check_view(view, resolver)
        elif key == "explore" and (explore := scope.explore(name)) and stands_alone(scope, key, name):
            check_explore(explore, resolver)
        elif key == "test":
            check_test(Block(nodes), resolver)
        elif key == "datagroup":
            for found in (each for node in parameters_in(Block(nodes)) for each in references_in(node)):
                if found.wants is Wants.VIEW:
                    resolver.require("view", found.name, found.node, f"datagroup {name}", "uses", found.line)
    for node in scope.cycles:
        message = f"extending {node.value} leads in a circle, or over {MAX_EXTENDS} deep"
        survey.report("circular-reference", node, "extends", node.value, message)


def _check_declarations(key: str, name: str, nodes: list[Node], resolver: Resolver) -> None:
    first, *others = resolver.scope.definitions(key, name) or [nodes[0]]
    for node in others:
        message = f"{key} {name} is declared twice: here, and in {first.path}"
        fix = f"Rename one, or make this one a refinement ({key}: +{name})."
        resolver.survey.report(f"duplicate-{key}", node, "", name, message, fix)
    for node in nodes:
        if node.value.startswith("+"):
            resolver.require(key, name, node, "this", "refines")
    for parent in parents_in(nodes):
        resolver.require(key, parent.value, parent, f"{key} {name}", "extends")
