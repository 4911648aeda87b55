from collections.abc import Sequence
from pathlib import Path

from lookgen.analysis.access.paths import Access
from lookgen.analysis.access.unguarded import unguarded_readers
from lookgen.analysis.compare.project import compare
from lookgen.analysis.drift.faults import drift
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lint.faults import once_each
from lookgen.analysis.lint.new_faults import new_faults
from lookgen.analysis.lint.project import lint_files
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.silence import Silence, unknown_codes
from lookgen.commands.running import public
from lookgen.findings import Finding, Severity
from lookgen.plumbing.text import counted
from lookgen.project.local import resolve_files, resolve_folder, seen_from_here
from lookgen.project.revisions.states import tree_since, with_imports
from lookgen.result import Outcome
from lookgen.result.kinds import LintResult
from lookgen.settings.layers import local_settings
from lookgen.warehouse.dialects import dialect_named
from lookgen.warehouse.syntax import SqlSyntax


@public
def lint(
    *,
    since: str | None = None,
    config: str | Path | None = None,
    project: str | Path | None = None,
    ignore: str | Sequence[str] | None = None,
) -> LintResult:
    """Checks a Looker project's LookML, offline. The result needs a person if there are faults.

    With `since`, a git revision, only the faults that are new since then are reported.
    """
    settings = local_settings(config, project=project, ignore=ignore)
    root = Path(settings.project)
    resolved, findings = resolve_folder(root)
    syntax = dialect_named(settings.dialect).sql if settings.dialect else None
    if since is None:
        findings += once_each(lint_files(resolved, resolved.paths).faults.items())
        findings += unguarded_readers(Access(State(resolved, syntax)))
    else:
        findings = _new_since(since, root, resolved, findings, syntax)
    findings += unknown_codes(settings.ignore)
    findings = seen_from_here(Silence(resolved.sources, settings.ignore).others(findings), root)
    errors = sum(finding.severity is Severity.ERROR for finding in findings)
    noun = "fault" if since is None else "new fault"
    faults = counted(errors, noun) if errors else f"No {noun}s"
    warnings = f", and {counted(len(findings) - errors, 'warning')}" if len(findings) > errors else ""
    summary, counts = f"{faults} in {counted(len(resolved.paths), 'file')}{warnings}.", {"files": len(resolved.paths)}
    return LintResult(Outcome.FAILED if errors else Outcome.PASSED, summary, findings=findings, counts=counts)


def _new_since(
    revision: str, root: Path, after: ResolvedProject, damaged: list[Finding], syntax: SqlSyntax | None
) -> list[Finding]:
    files = dict(after.sources.files)
    before, known = resolve_files(with_imports(tree_since(revision, root, files).files, files), after)
    findings = [each for each in damaged if each not in known]
    comparison = compare(before, after, syntax)
    findings += once_each(new_faults(before, after, comparison, ()).new.items())
    findings += drift(State(before, syntax), State(after, syntax), comparison.paths)
    unguarded = unguarded_readers(Access(State(after, syntax)))
    old = {each.message for each in unguarded_readers(Access(State(before, syntax)))} if unguarded else ()
    return findings + [each for each in unguarded if each.message not in old]
