"""Refuses a generated file that a user's templates or rules have made invalid in itself."""

from collections.abc import Iterator, Sequence
from typing import Literal

from lookgen.analysis.lint.faults import LintReport, error_at
from lookgen.analysis.lint.language import check_words
from lookgen.analysis.lint.project import lint_files
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.silence import Silence
from lookgen.findings import Finding, Severity
from lookgen.forking import on_all_cores
from lookgen.generation.templates import invalid
from lookgen.lookml.blocks import Block, has_own_sql
from lookgen.lookml.language import AGGREGATE_TYPES
from lookgen.lookml.tree import Node
from lookgen.record import ViewRecord
from lookgen.text import shown

_IN_ITSELF = ("unknown-field", "unknown-parameter", "unknown-value", "unknown-variable", "missing-parameter")
# Looker may refuse a filter only in a query, so one holds the merge and does not stop the run.
_FOR_THE_REVIEW = ("unknown-", "missing-", "invalid-filter")
_ADVICE = {"duplicate-field": "; view.claim() gives a free name"}


def check_validity(paths: Sequence[str], project: ResolvedProject, silence: Silence) -> None:
    """What they say of other files is the review's to judge, like anything that people write."""
    on_all_cores(lambda path: _check(path, project, silence), paths)


def _check(path: str, project: ResolvedProject, silence: Silence) -> Literal[True]:
    errors = (each for each in _faults(path, project) if each.severity is Severity.ERROR)
    if fault := next((each for each in errors if not silence.covers(each)), None):
        record, text = project.sources.records[path], project.sources.files[path]
        problem = fault.message + _ADVICE.get(fault.code, "")
        hint = fault.fix if fault.code not in _ADVICE else ""
        raise invalid(f"for {shown(record.table)}, the templates and rules yield", problem, text, fault.line or 1, hint)
    return True


def _faults(path: str, project: ResolvedProject) -> Iterator[Finding]:
    sources = project.sources
    record, nodes = sources.records[path], sources.nodes(path)
    yield from filter(None, [sources.fault(path)])
    if not isinstance(record, ViewRecord):
        check_words(path, sources, report := LintReport())
        yield from report.faults.values()
    else:
        names = {view.view for view in record.all_views}
        for name in sorted(names - {node.value for node in nodes if node.key == "view"}):
            yield Finding("unknown-view", f"there is no view called {name}")
        yield from _measures_of_nothing(nodes, record)
        faults = lint_files(project.only(path), [path]).faults
        yield from (
            each
            for fault, each in faults.items()
            if not fault.code.startswith(_FOR_THE_REVIEW) or fault.code in _IN_ITSELF
        )


def _measures_of_nothing(nodes: Sequence[Node], record: ViewRecord) -> Iterator[Finding]:
    """One with no SQL reads the column of its own name. Only here is it known that there is none."""
    columns = {view.view: {each.column.lower() for each in view.columns} for view in record.all_views}
    for view in (node for node in nodes if node.key == "view" and node.value in columns):
        for measure in view.each("measure"):
            is_aggregate = measure.get("type") in AGGREGATE_TYPES
            if is_aggregate and not has_own_sql(Block([measure])) and measure.value.lower() not in columns[view.value]:
                yield error_at(measure, "missing-parameter", f"measure {measure.value} needs sql")
