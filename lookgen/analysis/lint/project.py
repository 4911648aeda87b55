"""Runs the lint rules over a project, model by model."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from functools import cache
from itertools import compress
from weakref import WeakSet

from lookgen.analysis.lint.faults import LintReport, Subject
from lookgen.analysis.lint.lookup import Lookup
from lookgen.analysis.lint.rule import LintPass, LintRule, On
from lookgen.analysis.lint.rules import RULES
from lookgen.analysis.lint.views import names_nothing_outside
from lookgen.analysis.resolve.constants import uses_constants
from lookgen.analysis.resolve.model import Model, parents_in
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import DEFINITIONS
from lookgen.plumbing.forking import on_all_cores

_ON_BLOCKS = {"test": On.TEST, "datagroup": On.DATAGROUP, "dashboard": On.DASHBOARD}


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
    linter = _Linter(project, report, dropped)
    for path in (path for path in paths if path not in later):
        linter.check_file(path)
    finished = _finished_after(paths, project) if report.followed is None else {}  # those hold on to their nodes
    for path, declared in project.declared_by_file(paths):
        if path in later:
            linter.check_file(path)
        for model, name in () if linter.checks_for_all_models(path) else declared:
            linter.check(model, *name)
        for each in finished.get(path, ()):
            project.release(each)
    linter.check_models()
    return report


def _finished_after(paths: Collection[str], project: ResolvedProject) -> dict[str, list[str]]:
    """Gives, for each file, the plain files that no later one is likely to need."""
    last_users = {plain: path for path in paths for plain in project.plain_files_behind(path)}
    finished = defaultdict(list)
    for plain, path in last_users.items():
        finished[path].append(plain)
    return finished


class _Linter:
    """Gives each rule the things that it looks at. What many models see alike is checked in the first of them."""

    def __init__(self, project: ResolvedProject, report: LintReport, dropped: Collection[str]) -> None:
        self._project, self._report = project, report
        self._rules: defaultdict[On, list[LintRule | LintPass]] = defaultdict(list)
        for rule in RULES:
            self._rules[rule.on].append(rule)
        self._whole = Lookup(project, project.whole, report, dropped)
        self._lookups: dict[Model, Lookup] = {}
        outlooks: dict[Hashable, int] = {}
        self._outlook = cache(lambda model, key: outlooks.setdefault(model.outlook(key), len(outlooks)))
        self._settled: set[tuple[object, ...]] = set()
        self._checked: set[tuple[Model, str, str]] = set()
        self._views = WeakSet[View]()  # those that are checked, held weakly since a view may be released

    def check_file(self, path: str) -> None:
        self._run(On.FILE, path, Subject("file", path), self._whole)

    def check_models(self) -> None:
        for model, lookup in self._lookups.items():
            self._run(On.MODEL, model, Subject("model", model.name), lookup)

    def checks_for_all_models(self, path: str) -> bool:
        """Checks a file that is left alone in one model of each sort, and tells whether that stands for them all."""
        project = self._project
        if not project.is_left_alone(path):
            return False
        models = [each for each in project.unlike_models if each.includes_file(path)]
        checks = (self.check(model, "view", name) for model in models for name in project.sources.views_in(path))
        return bool(models) and all(checks)

    def check(self, model: Model, key: str, name: str) -> bool:
        """Checks a block in a model, and tells whether the outcome stands for each model that has the same outlook."""
        if model not in self._lookups:
            self._lookups[model] = self._whole.within(model)
        nodes = model.declarations(key, name)
        seen = self._outlook(model, key), name, *[(node.source.path, node.start) for node in nodes]
        if seen not in self._settled and (model, key, name) not in self._checked:
            self._checked.add((model, key, name))
            is_closed = self._check_block(Subject(key, name), self._lookups[model]) and not any(parents_in(nodes))
            if is_closed and not (key == "explore" and self._report.followed is not None):  # those are wanted by model
                self._settled.add(seen)
        return seen in self._settled

    def _check_block(self, subject: Subject, lookup: Lookup) -> bool:
        """Runs a block's rules, and tells whether the outcome hangs on no more than its layers and the outlook."""
        model, key, name = lookup.model, subject.key, subject.name
        if key in ("view", "explore", "test", *DEFINITIONS):
            self._run(On.DECLARATION, subject, subject, lookup)
        if key == "view" and (view := model.view(name)) and model.stands_alone(key, name):
            if view not in self._views:
                self._views.add(view)
                self._run(On.VIEW, view, subject, lookup)
            self._run(On.VIEW_IN_MODEL, view, subject, lookup)
            return view.is_defined and names_nothing_outside(view, lookup)
        if key == "explore" and (explore := model.explore(name)) and model.stands_alone(key, name):
            self._run(On.EXPLORE, explore, subject, lookup)
            read = (found.view for view in explore.views.values() if view for _, found in view.reads_elsewhere)
            return all(alias in explore.views for alias in read)
        if key in _ON_BLOCKS and (nodes := model.declarations(key, name)):
            self._run(_ON_BLOCKS[key], Block(nodes), subject, lookup)
        return False

    def _run(self, on: On, thing: object, subject: Subject, lookup: Lookup) -> None:
        for rule in self._rules[on]:
            rule.run(thing, subject, lookup)
