"""Lints a project before and after a change, as far as it takes to tell which faults are new."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from lookgen.analysis.compare.project import Comparison
from lookgen.analysis.lint.affected import affected
from lookgen.analysis.lint.faults import Fault, LintReport, Subject
from lookgen.analysis.lint.project import lint_files
from lookgen.analysis.lint.rules import stock_passes_all
from lookgen.analysis.resolve.project import ResolvedProject, with_heirs
from lookgen.findings import Finding, Severity
from lookgen.lookml.liquid import has_liquid
from lookgen.stored.record import ExploreRecord


@dataclass
class Linted:
    new: dict[Fault, Finding]
    checked: list[str]  # people's files, and the generated ones that the change bears on
    earlier: list[str]  # the old project's files that differ, or that could have gained a fault
    after: LintReport  # of the new project's files that could have


def new_faults(old: ResolvedProject, new: ResolvedProject, comparison: Comparison, stock: Collection[str]) -> Linted:
    """Finds the faults that the new project has and the old one lacks. `stock` are the stock files among its paths."""
    checked = _paths_to_check(old, new, comparison)
    dropped = set(_dropped(old, new, comparison.paths))
    sound = _still_sound(stock, new, dropped) if stock_passes_all() else set()
    for paths in (affected(old, new, comparison.paths, checked), checked):
        after = lint_files(new, [path for path in paths if path not in sound], dropped)
        earlier = [path for path in sorted({*paths, *comparison.paths}) if path in old.sources.files]
        faults = dict(_new_faults(_earlier_faults(after, old, earlier, new), after, old, new))
        if paths == checked or not _has_a_circle(faults):
            break
    return Linted(faults, checked, earlier, after)


def _still_sound(paths: Collection[str], project: ResolvedProject, dropped: Collection[str]) -> set[str]:
    """Picks the stock files that nothing else in the project can have given a fault."""
    sources, whole = project.sources, project.whole
    # A plain name in Liquid is a fault only where that field has just gone.
    views = {
        path for path in paths if project.is_left_alone(path) and not (dropped and has_liquid(sources.files[path]))
    }

    def has_only_those_views(record: ExploreRecord) -> bool:
        name, joined = ("explore", record.alias), (record.view, *(join.view for join in record.joins.values()))
        is_left_alone = len(whole.statements.get(name, ())) == 1 and name not in whole.children
        return is_left_alone and all(views.issuperset(sources.plain_paths.get(view, [""])) for view in joined)

    explores = {path: record for path in paths if isinstance(record := sources.records.get(path), ExploreRecord)}
    return views | {path for path, record in explores.items() if has_only_those_views(record)}


def _paths_to_check(old: ResolvedProject, new: ResolvedProject, comparison: Comparison) -> list[str]:
    """Lists people's files, and the generated ones that differ or that mention a view which does."""
    sources, skipped = new.sources, new.sources.stock if stock_passes_all() else ()
    paths = [path for path in new.paths if path not in skipped]
    due = {path for path in paths if path not in sources.records}
    if not due.isdisjoint(comparison.paths):  # a model may have come to include other explores
        due.update(path for path in paths if path not in sources.plain)
    # A view that has arrived gives a meaning to what others say of it, and so to the explores that join those.
    arrived = [name for name in comparison.views if name not in old.sources.plain_paths]
    leaning = {
        name for path in sources.mentioning(arrived, paths) for key, name in sources.declares(path) if key == "view"
    }
    due.update(comparison.paths, sources.mentioning(comparison.views | leaning, set(paths) - due))
    return [path for path in paths if path in due]


def _earlier_faults(
    after: LintReport, old: ResolvedProject, paths: Collection[str], new: ResolvedProject
) -> LintReport:
    """Lints the old project's files, as far as it takes to tell which of the present faults are old."""
    at_fault = {each for fault in after.faults for each in (fault.subject.name, fault.path)}
    has_a_new_file = any(fault.path not in old.sources.files for fault in after.faults)

    def may_tell(path: str) -> bool:
        if has_a_new_file and path not in new.sources.files:  # it may be the same file, renamed with its view
            return True
        names = (name for _, name in with_heirs(old.sources.declares(path), old))
        return path.endswith(".model.lkml") or not at_fault.isdisjoint((path, *names))

    if not _has_a_circle(after.faults):
        paths = list(filter(may_tell, paths)) if at_fault else []
    return lint_files(old, paths, report=LintReport(searches_left=0))


def _has_a_circle(faults: Iterable[Fault]) -> bool:
    """Whether a fault is a circle. Whatever leads to one reports it, so only other files can tell if it is new."""
    return any(fault.code == "circular-reference" for fault in faults)


def _dropped(old: ResolvedProject, new: ResolvedProject, paths: Collection[str]) -> Iterator[str]:
    for path in paths:
        for name in old.sources.plain.get(path, ()):
            record, now = old.sources.generated_views.get(name), new.sources.generated_views.get(name)
            if record and record != now:
                yield from [name] if now is None else ()
                kept = {*now.fields, *(column.name for column in now.columns)} if now else set()
                yield from (
                    f"{name}.{field}" for field in {*record.fields, *(each.name for each in record.columns)} - kept
                )


def _new_faults(
    before: LintReport, after: LintReport, old: ResolvedProject, new: ResolvedProject
) -> Iterator[tuple[Fault, Finding]]:
    """Yields the faults that a change brings, or makes worse.

    A fault is old if it has only moved to another file, or if its view, its field or the view it names is renamed.
    A field that was missing with its whole view is no worse now.
    """

    def without_names(fault: Fault) -> tuple[str, ...]:
        stays = fault.path in old.sources.files and fault.path in new.sources.files
        return fault.code, fault.path if stays else "", fault.subject.part_key, fault.target.rpartition(".")[2]

    gone = {fault._replace(path="") for fault in before.faults if fault not in after.faults}
    renamed = {
        without_names(fault)
        for fault in before.faults.keys() - after.faults
        if any(_has_gone(each, new) for each in _named_in(fault))
    }
    for fault, finding in after.faults.items():
        anywhere = fault._replace(path="")
        if fault in before.faults:  # a warning becomes an error once Looker has to resolve the line
            is_worse = (before.faults[fault].severity, finding.severity) == (Severity.WARNING, Severity.ERROR)
            yield from [(fault, finding)] * is_worse
        elif anywhere not in gone and without_names(fault) not in renamed:
            was_broken = anywhere._replace(code="unknown-view", target=fault.target.partition(".")[0]) in gone
            # Looker passes over a drill to a missing field, but the change that breaks one is at fault.
            severity = Severity.ERROR if fault.code == "unknown-field" else finding.severity
            yield fault, replace(finding, severity=Severity.WARNING if was_broken else severity)


def _named_in(fault: Fault) -> list[Subject]:
    view, is_a_field, _ = fault.target.partition(".")
    return [fault.subject, *([Subject("view", view)] if is_a_field else [])]


def _has_gone(subject: Subject, project: ResolvedProject) -> bool:
    if subject.key != "view":
        return False
    view = project.whole.view(subject.name)
    return view is None or bool(subject.part and (subject.part_key, subject.part) not in view.block.blocks)
