import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.silence import Silence, unknown_codes
from lookgen.analysis.verify.checks import Tally, ViewVerifier, explores_to_verify, verify_explore, views_to_verify
from lookgen.analysis.verify.compiling import Query
from lookgen.commands.running import public
from lookgen.errors import SettingsError
from lookgen.findings import Finding, Severity
from lookgen.plumbing.text import counted, listed
from lookgen.project.local import resolve_folder, seen_from_here
from lookgen.result import Outcome
from lookgen.result.kinds import VerifyResult
from lookgen.settings import values
from lookgen.settings.layers import local_settings
from lookgen.settings.model import Settings
from lookgen.warehouse.connecting import connection_per_thread
from lookgen.warehouse.syntax import SqlSyntax

log = logging.getLogger(__name__)

Check = Callable[[Query, SqlSyntax], Tally]


@public
def verify(
    *, config: str | Path | None = None, keys: bool = False, views: str | Sequence[str] = (), **settings: Any
) -> VerifyResult:
    """Has the warehouse compile every field and join. With `keys`, also reads rows to prove each primary key.

    `views` are globs on view names. It sends only SELECTs.
    """
    job = local_settings(config, **settings)
    root = Path(job.project)
    resolved, findings = resolve_folder(root)
    globs = values.names(views, "views")
    chosen = views_to_verify(resolved, globs)
    if globs and not chosen:
        raise SettingsError(f"no view matches {listed(globs)}.")
    checks: list[Check] = [partial(_verify_view, view, [model, resolved.whole], keys) for view, model in chosen]
    checks += [partial(verify_explore, explore, model) for explore, model in explores_to_verify(resolved, globs)]
    tally = _run(checks, job)
    findings += tally.findings + unknown_codes(job.ignore)
    findings = Silence(resolved.sources, job.ignore).others(findings + resolved.sources.faults_so_far())
    outcome = Outcome.FAILED if any(each.severity is Severity.ERROR for each in findings) else Outcome.PASSED
    for reason, number in tally.skipped.items():
        message = f"{counted(number, 'field or join', 'fields or joins')} skipped, because of {reason}"
        findings.append(Finding("fields-skipped", message, severity=Severity.NOTE))
    counts = {"passed": tally.passed, "failed": tally.failed, "skipped": tally.skipped.total()}
    fields = ", ".join(f"{number:,} {word}" for word, number in counts.items())
    summary = f"Fields of {counted(len(chosen), 'view')}: {fields}."
    counts["joins"] = tally.joins
    if tally.joins:
        summary += f" {counted(tally.joins, 'join')} passed."
    if keys:
        counts["keys"] = tally.keys
        summary += f" {counted(tally.keys, 'primary key')} proved."
    return VerifyResult(outcome, summary, views=len(chosen), findings=seen_from_here(findings, root), counts=counts)


def _verify_view(view: View, models: list[Model], keys: bool, query: Query, sql: SqlSyntax) -> Tally:
    return ViewVerifier(view, models, query, sql).run(keys)


def _run(checks: list[Check], job: Settings) -> Tally:
    tally = Tally()
    # The caller's own engine may hand every thread the same connection.
    threads = job.threads or (4 if isinstance(job.warehouse, str) else 1)
    with connection_per_thread(job.warehouse, job.connect_args) as connection, ThreadPoolExecutor(threads) as pool:
        sql = connection().dialect.sql

        def run(check: Check) -> Tally:
            return check(connection().query, sql)

        for done, each in enumerate(pool.map(run, checks) if threads > 1 else map(run, checks), 1):
            log.info("Verifying: %d of %d", done, len(checks))
            tally.add(each)
    return tally
