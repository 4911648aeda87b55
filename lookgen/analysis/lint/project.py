"""Checks a project, model by model."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from functools import cache
from itertools import compress

from lookgen.analysis.lint.dashboards import check_dashboard
from lookgen.analysis.lint.explores import check_explore, check_test
from lookgen.analysis.lint.faults import Fault, LintReport, Subject
from lookgen.analysis.lint.language import check_parameters, check_words
from lookgen.analysis.lint.lookup import DEFINED_BY, Lookup
from lookgen.analysis.lint.mends import without_the_include
from lookgen.analysis.lint.text import check_text
from lookgen.analysis.lint.views import ViewChecker
from lookgen.analysis.resolve.constants import uses_constants
from lookgen.analysis.resolve.model import MAX_EXTENDS, Model, parents_in
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.forking import on_all_cores
from lookgen.lookml.blocks import Block
from lookgen.lookml.references import Wants, references_in


def lint_files(
    project: ResolvedProject, paths: Collection[str], dropped: Collection[str] = (), report: LintReport | None = None
) -> LintReport:
    """Checks all that those files declare. `dropped` are generated views and fields that have just gone."""
    report = report or LintReport()
    clean = _clean_views(project, paths, dropped) if report.followed is None else set()
    return _lint(project, [path for path in paths if path not in clean], dropped, report)


def _clean_views(project: ResolvedProject, paths: Collection[str], dropped: Collection[str]) -> set[str]:
    """Lints on all cores the generated views that no other of the files needs, and gives those that report nothing."""
    needed = {plain for path in paths for plain in project.plain_files_behind(path) if plain != path}
    alone = [path for path in paths if path in project.sources.records and path not in needed]
    alone = list(filter(project.is_left_alone, alone))

    def is_clean(path: str) -> bool:
        return _lint(project, [path], dropped, LintReport(searches_left=0)) == LintReport(searches_left=0)

    return set(compress(alone, on_all_cores(is_clean, alone)))


def _lint(project: ResolvedProject, paths: Collection[str], dropped: Collection[str], report: LintReport) -> LintReport:
    sources = project.sources
    # The text of a plain file is checked along with its views, so that it is parsed once and can then go.
    later = {path for path in paths if path in sources.plain and not uses_constants(sources.files[path])}
    for path in (path for path in paths if path not in later):
        _check_file(path, project, report)
    blocks = _BlockChecker(project, report, dropped)
    finished = _finished_after(paths, project) if report.followed is None else {}  # those hold on to their nodes
    for path, declared in project.declared_by_file(paths):
        if path in later:
            _check_file(path, project, report)
        for model, name in () if blocks.settles(path) else declared:
            blocks.check(model, *name)
        for each in finished.get(path, ()):
            project.release(each)
    for node in (node for model in blocks.lookups for node in model.cycles):
        message = f"extending {node.value} leads in a circle, or over {MAX_EXTENDS} deep"
        report.add(Fault("circular-reference", Subject("extends", node.value), node.value), node, message)
    return report


def _finished_after(paths: Collection[str], project: ResolvedProject) -> dict[str, list[str]]:
    """By each file, the plain ones that no later file is likely to need."""
    last_users = {plain: path for path in paths for plain in project.plain_files_behind(path)}
    finished = defaultdict(list)
    for plain, path in last_users.items():
        finished[path].append(plain)
    return finished


class _BlockChecker:
    """What many models see alike is checked in the first of them."""

    def __init__(self, project: ResolvedProject, report: LintReport, dropped: Collection[str]) -> None:
        self._project, self._report, self._dropped, self._views = project, report, dropped, ViewChecker()
        self.lookups: dict[Model, Lookup] = {}
        outlooks: dict[Hashable, int] = {}
        self._outlook = cache(lambda model, key: outlooks.setdefault(model.outlook(key), len(outlooks)))
        self._settled: set[tuple[object, ...]] = set()
        self._checked: set[tuple[Model, str, str]] = set()

    def settles(self, path: str) -> bool:
        """Checks a file that is left alone in one model of each sort, and tells whether that stands for them all."""
        project = self._project
        if not project.is_left_alone(path):
            return False
        models = [each for each in project.unlike_models if each.includes_file(path)]
        checks = (self.check(model, "view", name) for model in models for name in project.sources.views_in(path))
        return bool(models) and all(checks)

    def check(self, model: Model, key: str, name: str) -> bool:
        """Tells whether the outcome stands for each model that has the same outlook."""
        if model not in self.lookups:
            self.lookups[model] = Lookup(self._project, model, self._report, self._dropped)
        nodes = model.declarations(key, name)
        seen = self._outlook(model, key), name, *[(node.source.path, node.start) for node in nodes]
        if seen not in self._settled and (model, key, name) not in self._checked:
            self._checked.add((model, key, name))
            is_closed = _check_block(key, name, self.lookups[model], self._views) and not any(parents_in(nodes))
            if is_closed and not (key == "explore" and self._report.followed is not None):  # those are wanted by model
                self._settled.add(seen)
        return seen in self._settled


def _check_block(key: str, name: str, lookup: Lookup, views: ViewChecker) -> bool:
    """Tells whether the outcome hangs on no more than its layers and the model's outlook."""
    model, subject = lookup.model, Subject(key, name)
    if key in ("view", "explore", "test", *DEFINED_BY.values()):
        _check_declarations(subject, lookup)
    if key == "view" and (view := model.view(name)) and model.stands_alone(key, name):
        return views.check(view, lookup) and view.is_defined
    if key == "explore" and (explore := model.explore(name)) and model.stands_alone(key, name):
        check_explore(explore, lookup)
        check_parameters(explore.block, subject, lookup.report, is_open=explore.is_open)
        read = (found.view for view in explore.views.values() if view for _, found in view.reads_elsewhere)
        return all(alias in explore.views for alias in read)
    if key in ("test", "datagroup", "dashboard") and (nodes := model.declarations(key, name)):
        {"test": check_test, "datagroup": _check_datagroup, "dashboard": check_dashboard}[key](Block(nodes), lookup)
    return False


def _check_file(path: str, project: ResolvedProject, report: LintReport) -> None:
    subject = Subject("file", path)
    if finding := project.sources.fault(path):
        report.faults[Fault(finding.code, subject, "")] = finding
    check_text(path, project.sources, report)
    models = project.models.values() if path.endswith(".model.lkml") else ()
    for model in (model for model in models if model.root == path):
        for node in model.parameters.values():
            Lookup(project, model, report, ()).require_definitions(node, Subject("model", model.name))
    for node in project.includes.of(path).missing:
        fault, message = (
            Fault("missing-include", subject, node.value),
            f'it includes "{node.value}", which does not exist',
        )
        stem = node.value.rpartition("/")[2].partition(".")[0]
        report.add(fault, node, message, missing=stem, edits=without_the_include(node, project))
    check_words(path, project.sources, report)


def _check_declarations(subject: Subject, lookup: Lookup) -> None:
    key, name = subject.key, subject.name
    nodes = lookup.model.declarations(key, name)
    definitions = [node for node in nodes if not node.is_refinement]
    for node in definitions[1:]:
        message = f"{subject} is declared twice: here, and in {definitions[0].path}"
        fix = f"Rename one, or make this one a refinement ({key}: +{name})." if key in ("view", "explore") else ""
        lookup.report.add(Fault(f"duplicate-{key if fix else 'definition'}", subject, name), node, message, fix)
    final = None
    for node in nodes:
        if node.is_refinement:
            lookup.require(key, name, node, subject, "this refines")
        if node.is_refinement and final:
            message = f"this refines {subject}, which {final.path}:{final.line} has made final"
            lookup.report.add(Fault("refined-after-final", subject, name), node, message, "Include it earlier.")
        final = final or (node if node.get("final") == "yes" else None)
    for parent in parents_in(nodes):
        lookup.require(key, parent.value, parent, subject, f"{subject} extends")


def _check_datagroup(datagroup: Block, lookup: Lookup) -> None:
    for found in (each for node in datagroup.walk() for each in references_in(node)):
        if found.wants is Wants.VIEW:
            lookup.require("view", found.name, found.node, Subject("datagroup", datagroup.name), line=found.line)
