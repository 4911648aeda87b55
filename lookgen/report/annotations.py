"""Findings as the log commands that a CI system shows beside the code."""

from lookgen.findings import Finding, Severity
from lookgen.plumbing.text import one_line
from lookgen.result import Result


def annotated(result: Result) -> list[Finding]:
    """Gives a result's findings, and one more for each change that is not harmless."""
    held = (each for each in result.changes if not each.harmless)
    changes = (Finding(each.kind, each.message, each.fix, each.place, each.line, Severity.ERROR) for each in held)
    return [*changes, *result.findings]


def github(finding: Finding) -> str:
    def escape(text: str, more: str = "") -> str:
        return "".join(f"%{ord(each):02X}" if each in "%" + more else each for each in one_line(text))

    level = "notice" if finding.severity is Severity.NOTE else finding.severity.value
    where = f"file={escape(finding.place, ':,')},line={finding.line or 1},title={finding.code}"
    return f"::{level} {where}::{escape(_text(finding))}"


def azure(finding: Finding) -> str:
    def escape(text: str, more: str = "") -> str:
        text = one_line(text).replace("%", "%AZP25")
        return "".join(f"%{ord(each):02X}" if each in more else each for each in text)

    level = "error" if finding.severity is Severity.ERROR else "warning"
    where = f"sourcepath={escape(finding.place, ';]')};linenumber={finding.line or 1};code={finding.code}"
    return f"##vso[task.logissue type={level};{where}]{escape(_text(finding))}"


def _text(finding: Finding) -> str:
    # Either system would obey a command anywhere in a line.
    return f"{finding.message}. {finding.fix}".strip().replace("##", "# #")


FORMATS = {"github": github, "azure": azure}
