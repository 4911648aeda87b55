"""Gathers a line for each part, so that one that fails does not hide the others."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from traceback import extract_tb

from lookgen.errors import LookgenError, from_machine
from lookgen.findings import Finding, Severity
from lookgen.plumbing.redaction import redact
from lookgen.plumbing.text import one_line
from lookgen.result.items import Diagnosis, Health

log = logging.getLogger(__name__)

# In the order of the report, which is not that of the work: the clone has settings that select tables.
_PARTS = (
    *("lookgen", "settings", "templates", "warehouse", "dbt", "dataform"),
    *("repository", "push", "pull requests", "merge", "project", "deploy", "looker"),
)


class Examination:
    def __init__(self) -> None:
        self._lines: list[Diagnosis] = []

    def add(self, part: str, status: Health, message: str, fix: str = "") -> None:
        self._lines.append(Diagnosis(part, status, message.rstrip("."), fix))

    def add_findings(self, part: str, findings: Iterable[Finding], most: int = 5) -> None:
        ranked = sorted(dict.fromkeys(findings), key=lambda each: each.severity is not Severity.ERROR)
        shown = [each for each in ranked if each.severity is not Severity.NOTE]
        for each in shown[:most]:
            self.add(part, Health.FAILED if each.severity is Severity.ERROR else Health.WARNING, str(each), each.fix)
        if shown[most:]:
            self.add(part, Health.WARNING, f"and {len(shown) - most:,} more", "lookgen generate --diff lists them.")

    def add_error(self, part: str, error: Exception, fix: str = "") -> None:
        """Adds a failure for an error. `fix` is used if the error has no advice of its own."""
        error = from_machine(error) if isinstance(error, OSError) else error
        if isinstance(error, LookgenError):
            self.add(part, Health.FAILED, error.message, error.advice or fix)
        else:  # nothing has taken secrets out of its message
            last = extract_tb(error.__traceback__)[-1]
            place = f"{'/'.join(Path(last.filename).parts[-2:])}:{last.lineno}"
            self.add(part, Health.FAILED, f"unexpected {type(error).__name__} at {place}", "Report this as a bug.")

    @contextmanager
    def trying(self, part: str, fix: str = "") -> Iterator[None]:
        log.info("Trying %s", part)
        try:
            yield
        except Exception as error:
            self.add_error(part, error, fix)

    def has(self, part: str, status: Health | None = None) -> bool:
        return any(each.part == part and status in (None, each.status) for each in self._lines)

    def lines(self, secrets: list[str | None]) -> list[Diagnosis]:
        """Gives the report's lines in order, with secrets taken out. One may have been typed in a path by mistake."""
        return [
            replace(each, message=one_line(redact(each.message, secrets)), fix=one_line(redact(each.fix, secrets)))
            for each in sorted(self._lines, key=lambda each: _PARTS.index(each.part))
        ]
