"""Refuses a generated file that a user's templates or rules have made invalid in itself."""

from collections.abc import Iterator, Sequence
from typing import Literal

from lookgen.analysis.lint.faults import LintReport
from lookgen.analysis.lint.language import check_words
from lookgen.analysis.lint.project import lint_files
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.silence import Silence
from lookgen.findings import Finding, Severity
from lookgen.generation.templates import invalid
from lookgen.plumbing.forking import on_all_cores
from lookgen.plumbing.text import shown
from lookgen.stored.record import ViewRecord

_IN_ITSELF = ("unknown-field", "unknown-parameter", "unknown-value", "unknown-variable", "missing-parameter")
# Looker may refuse a filter only in a query, so one holds the merge and does not stop the run.
_FOR_THE_REVIEW = ("unknown-", "missing-", "invalid-filter")
_ADVICE = {"duplicate-field": "; view.claim() gives a free name"}


def check_validity(paths: Sequence[str], project: ResolvedProject, silence: Silence, linted: LintReport) -> None:
    """Raises an error if one of the generated files at `paths` is invalid in itself.

    `linted` is the lint of those files within the project, which also judges what they say of other files.

    A file is looked at by itself only if that found a fault in it, or if another file may be hiding one.
    """
    at_fault = {finding.place for finding in linted.faults.values()}
    in_doubt = [path for path in paths if path in at_fault or not project.is_left_alone(path)]
    on_all_cores(lambda path: _check(path, project, silence), in_doubt)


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
    yield from filter(None, [sources.fault(path)])
    if not isinstance(sources.records[path], ViewRecord):
        check_words(path, sources, report := LintReport())
        yield from report.faults.values()
    else:
        faults = lint_files(project.only(path), [path]).faults
        yield from (
            each
            for fault, each in faults.items()
            if not fault.code.startswith(_FOR_THE_REVIEW) or fault.code in _IN_ITSELF
        )
