from collections.abc import Sequence
from pathlib import Path

from lookgen.analysis.access.paths import Access
from lookgen.analysis.access.unguarded import unguarded_readers
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lint.faults import once_each
from lookgen.analysis.lint.project import lint_files
from lookgen.analysis.silence import Silence
from lookgen.commands.running import public
from lookgen.findings import Severity
from lookgen.project.local import resolve_folder, seen_from_here
from lookgen.result import Outcome, Result
from lookgen.settings.layers import local_settings
from lookgen.text import counted
from lookgen.warehouse.dialects import dialect_named


@public
def lint(
    *, config: str | Path | None = None, project: str | Path | None = None, ignore: str | Sequence[str] | None = None
) -> Result:
    """Checks a Looker project's LookML, offline. The result needs a person if there are faults."""
    settings = local_settings(config, project=project, ignore=ignore)
    root = Path(settings.project)
    resolved, findings = resolve_folder(root)
    findings += once_each(lint_files(resolved, resolved.paths).faults.items())
    syntax = dialect_named(settings.dialect).sql if settings.dialect else None
    findings += unguarded_readers(Access(State(resolved, syntax)))
    findings = seen_from_here(Silence(resolved.sources, settings.ignore).others(findings), root)
    errors = sum(finding.severity is Severity.ERROR for finding in findings)
    faults = counted(errors, "fault") if errors else "No faults"
    warnings = f", and {counted(len(findings) - errors, 'warning')}" if len(findings) > errors else ""
    summary, counts = f"{faults} in {counted(len(resolved.paths), 'file')}{warnings}.", {"files": len(resolved.paths)}
    return Result(Outcome.FAILED if errors else Outcome.PASSED, summary, findings=findings, counts=counts)
