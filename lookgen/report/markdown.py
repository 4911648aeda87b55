"""The description of a pull request: what matters most first, within the service's limit."""

import re
from collections.abc import Sequence

from lookgen.findings import Finding, Severity, by_importance
from lookgen.project.change import ChangeKind
from lookgen.project.plan import Plan
from lookgen.report.summary import tally
from lookgen.text import one_line

_HEADINGS = {
    ChangeKind.REPOINTED: "Names that now mean something else",
    ChangeKind.VIEW_REMOVED: "Removed",
    ChangeKind.FIELDS_REMOVED: "Removed",
    ChangeKind.KIND_CHANGED: "Retyped",
    ChangeKind.KEY_CHANGED: "Keys",
    ChangeKind.ACCESS_WIDENED: "Access",
    ChangeKind.SCHEMA_ADDED: "New schemas",
    ChangeKind.RETYPED: "Retyped",
    ChangeKind.KEY_ADDED: "Keys",
    ChangeKind.VIEW_ADDED: "Added",
    ChangeKind.FIELDS_ADDED: "Added",
    ChangeKind.EXPLORE_ADDED: "Added",
    ChangeKind.RESTYLED: "Also changed",
}
_LONGEST_LINE = 600
_ROOM_FOR_A_HEADING = 70  # and its "and N more"

_TOKEN = re.compile(r'(?P<before>\(?)(?P<word>"[^"]*"|`[^`]*`|\S+?)(?P<after>[,.:;)]*)(?=\s|$)')
_PLAIN_WORD = re.compile(r"[^\W_]+(?:['-][^\W_]+)*|\d[\d,]*")
_COMMIT_LIKE = re.compile(r"[0-9a-f]{7,40}|[A-Z]+-\d+")  # services link these


def as_text(message: str) -> str:
    """Sets all but plain words as code, where nothing is markup, a link or a mention."""

    def protect(token: re.Match[str]) -> str:
        word = token["word"]
        if not _PLAIN_WORD.fullmatch(word) or _COMMIT_LIKE.fullmatch(word):
            if len(word) > 2 and word[0] == word[-1] and word[0] in '"`':
                word = word[1:-1]
            fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
            word = f"{fence} {word} {fence}" if "`" in word else f"`{word}`"
        return token["before"] + word + token["after"]

    return _TOKEN.sub(protect, one_line(message))


def describe(plan: Plan, holds: Sequence[Finding], limit: int) -> str:
    findings = sorted(dict.fromkeys(plan.findings), key=by_importance)
    sections = {
        "This breaks": [_with_fix(each) for each in findings if each.severity is Severity.ERROR],
        "Why this needs a person": [_with_fix(each) for each in holds],
    }
    for change in plan.changes:
        sections.setdefault(_HEADINGS[change.kind], []).append(change.message)
    sections["Warnings"] = [_with_fix(each) for each in findings if each.severity is Severity.WARNING]
    sections = {heading: items for heading, items in sections.items() if items}

    text = f"lookgen brings the generated views in step with the warehouse: {tally(plan)}.\n"
    for index, (heading, items) in enumerate(sections.items()):
        text += f"\n### {heading}\n"
        room = limit - _length(text) - _ROOM_FOR_A_HEADING * (len(sections) - index)
        for done, item in enumerate(items):
            line = f"- {as_text(item if len(item) <= _LONGEST_LINE else item[:_LONGEST_LINE] + ' …')}\n"
            room -= _length(line)
            if room < 0:
                text += f"- {'and ' * bool(done)}{len(items) - done:,} {'more' if done else 'not shown'}\n"
                break
            text += line
    return text


def _with_fix(finding: Finding) -> str:
    return f"{finding}. {finding.fix}".strip()


def _length(text: str) -> int:
    """In UTF-16 units, as Azure DevOps counts."""
    return len(text.encode("utf-16-le")) // 2
