"""Writes a pull request's description or comment, with what matters most first and within the service's limit."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from lookgen.findings import Finding, Severity, by_importance
from lookgen.findings.codes import TABLE_UNREADABLE
from lookgen.planning.plan import Plan
from lookgen.plumbing.text import one_line, utf16_length
from lookgen.report.grouping import by_model, folded_findings, not_among, with_last_of_each_fix
from lookgen.report.summary import reshaped_tables, tally
from lookgen.report.usage import of_changes, sentences
from lookgen.result import Result
from lookgen.result.changes import ADDITIONS, EXPOSURES, REMOVALS, Change, ChangeKind, change_behind
from lookgen.result.usage import SavedContent

_HEADINGS = {
    **dict.fromkeys(REMOVALS, "Removed"),
    ChangeKind.RETYPED: "Retyped",
    ChangeKind.ACCESS_NARROWED: "Access",
    **dict.fromkeys(ADDITIONS, "Added"),
}
_ONLY_THE_LEDGER = (
    "No LookML changes. This updates only lookgen's ledger, by which later runs tell what has changed in the "
    "warehouse. Merging it accepts any fault that is listed here, which is then not reported again."
)
_LONGEST_COMMENT = 60_000  # GitHub takes 65,536 characters
_LONGEST_LINE = 600
_LONGEST_TITLE = 80
_ROOM_FOR_A_HEADING = 70  # and its "and N more"

_TOKEN = re.compile(r'(?P<before>\(?)(?P<word>"[^"]*"|`[^`]*`|\S+?)(?P<after>[,.:;)]*)(?=\s|$)')
_PLAIN_WORD = re.compile(r"[^\W_]+(?:['-][^\W_]+)*|\d[\d,]*")
_COMMIT_LIKE = re.compile(r"[0-9a-f]{7,40}|[A-Z]+-\d+")  # services link these


class _Markup(str):
    """Marks an item as Markdown already, so that it is not escaped."""

    __slots__ = ()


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


def describe(plan: Plan, holds: Sequence[Finding], limit: int, size_of: Callable[[str], int]) -> str:
    """Writes the description of a plan. `size_of` counts text as the service counts it against `limit`."""
    findings = sorted(dict.fromkeys(plan.findings), key=by_importance)
    exposing, others = ([hold for hold in holds if _is_of_an_exposure(hold) is wanted] for wanted in (True, False))
    sections = {
        "Check who may see this": list(_reasons(exposing)),
        "This breaks": _of_severity((each for each in findings if each.code != TABLE_UNREADABLE), Severity.ERROR),
        "Why this needs a person": list(_reasons(others)),
        "Use in Looker": _of_usage(plan.changes),
        "Could not be read": [
            _with_fix(each) for each in folded_findings(f for f in findings if f.code == TABLE_UNREADABLE)
        ],
    }
    for change in not_among(plan.changes, holds):
        sections.setdefault(_HEADINGS.get(change.kind, "Also changed"), []).append(change.message)
    sections["Warnings"] = _of_severity((each for each in findings if not each.is_standing), Severity.WARNING)
    if plan.writes or plan.deletes or plan.ledger is None:
        opening = f"lookgen brings the generated views in step with the warehouse: {tally(plan)}."
    else:
        opening = _ONLY_THE_LEDGER
        sections["Tables under hand-written SQL"] = list(map(str, reshaped_tables(plan)))
    sections["Warnings, as on earlier runs"] = _of_severity(
        (each for each in findings if each.is_standing), Severity.WARNING
    )
    return _fitted(opening, sections, limit, size_of)


def describe_diff(result: Result) -> str:
    def lines(changes: Iterable[Change]) -> list[str]:
        return [f"{each.message} ({each.place}:{each.line})" if each.line else each.message for each in changes]

    sections = {"This breaks": _of_severity(result.findings, Severity.ERROR)}
    for harmless, verdict in ((False, "not harmless"), (True, "harmless")):
        groups = by_model(change for change in result.changes if change.harmless is harmless)
        sections |= {f"{as_text(models)}: {verdict}": lines(changes) for models, changes in groups.items()}
    sections["Use in Looker"] = _of_usage(result.changes)
    sections["Warnings"] = _of_severity(result.findings, Severity.WARNING)
    sections["Notes"] = _of_severity(result.findings, Severity.NOTE)
    return _fitted(f"**What changes in Looker.** {result.summary}", sections, _LONGEST_COMMENT, utf16_length).rstrip()


def _is_of_an_exposure(hold: Finding) -> bool:
    change = change_behind(hold)
    return change is not None and change.kind in EXPOSURES


def _of_usage(changes: Iterable[Change]) -> list[str]:
    def link(saved: SavedContent) -> str:
        return f"[{as_text(saved.title[:_LONGEST_TITLE])}]({saved.url})"

    return [_Markup(line) for line in sentences(of_changes(changes), as_text, link)]


def _of_severity(findings: Iterable[Finding], severity: Severity) -> list[str]:
    return list(map(_with_fix, folded_findings(each for each in findings if each.severity is severity)))


def _reasons(holds: Sequence[Finding]) -> Iterable[str]:
    """Words each hold, and gives only once the advice that several in a row share."""
    return (_with_fix(hold) if is_last else f"{hold}." for hold, is_last in with_last_of_each_fix(holds))


def _fitted(opening: str, sections: Mapping[str, list[str]], limit: int, size_of: Callable[[str], int]) -> str:
    sections = {heading: items for heading, items in sections.items() if items}
    text = f"{opening}\n"
    for index, (heading, items) in enumerate(sections.items()):
        text += f"\n### {heading}\n"
        room = limit - size_of(text) - _ROOM_FOR_A_HEADING * (len(sections) - index)
        for done, item in enumerate(items):
            line = f"- {item if isinstance(item, _Markup) else as_text(_shortened(item))}\n"
            room -= size_of(line)
            if room < 0:
                text += f"- {'and ' * bool(done)}{len(items) - done:,} {'more' if done else 'not shown'}\n"
                break
            text += line
    return text


def _shortened(item: str) -> str:
    return item if len(item) <= _LONGEST_LINE else item[:_LONGEST_LINE] + " …"


def _with_fix(finding: Finding) -> str:
    """Words a finding with its fix, whose lines after the first are LookML to paste and go in a code block."""
    advice, *code = finding.fix.splitlines() or [""]
    text = f"{finding}. {advice}".strip()
    return _Markup("\n".join([as_text(_shortened(text)), "", *(f"      {line}" for line in code)])) if code else text
