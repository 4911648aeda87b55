import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lookgen.analysis.local import load_sources, seen_from_here
from lookgen.analysis.scope import Scopes
from lookgen.analysis.verification import Tally, ViewVerifier, views_to_verify
from lookgen.commands.boundary import public
from lookgen.errors import SettingsError
from lookgen.findings import Finding, Severity
from lookgen.result import Outcome, Result
from lookgen.settings import values
from lookgen.settings.layers import load
from lookgen.text import counted, listed
from lookgen.warehouse.connection import connect

log = logging.getLogger(__name__)


@public
def verify(
    *, config: str | Path | None = None, keys: bool = False, views: str | Sequence[str] = (), **settings: Any
) -> Result:
    """Has the warehouse compile every field's SQL. With `keys`, also reads rows to prove each primary key.

    `views` are globs on view names. It sends only SELECTs.
    """
    job = load(config, settings, local_project=True).settings
    root = Path(job.project)
    sources, findings = load_sources(root)
    scopes, globs = Scopes(sources), values.names(views, "views")
    chosen = views_to_verify(scopes, globs)
    if globs and not chosen:
        raise SettingsError(f"no view matches {listed(globs)}.")
    tally = Tally()
    with connect(job.warehouse, job.connect_args) as connection:
        for done, (view, scope) in enumerate(chosen):
            log.info("Verifying views: %d of %d", done, len(chosen))
            tally.add(ViewVerifier(view, scope, connection.query, connection.dialect.sql).run(keys))
    findings += tally.findings
    findings += (parsed for parsed in sources.cache.values() if isinstance(parsed, Finding))
    outcome = Outcome.FAILED if any(each.severity is Severity.ERROR for each in findings) else Outcome.PASSED
    for reason, number in tally.skipped.items():
        message = f"{counted(number, 'field')} skipped, because of {reason}"
        findings.append(Finding("fields-skipped", message, severity=Severity.NOTE))
    counts = {"passed": tally.passed, "failed": tally.failed, "skipped": tally.skipped.total()}
    fields = ", ".join(f"{number:,} {word}" for word, number in counts.items())
    summary = f"Fields of {counted(len(chosen), 'view')}: {fields}."
    if keys:
        counts["keys"] = tally.keys
        summary += f" {counted(tally.keys, 'primary key')} proved."
    return Result(outcome, summary, len(chosen), findings=seen_from_here(findings, root), counts=counts)
