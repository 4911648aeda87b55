"""Decides which changes may merge with nobody watching, and says why the others wait."""

from collections.abc import Iterator, Sequence

from lookgen.findings import Finding, Severity
from lookgen.findings.codes import NOT_BREAKAGE
from lookgen.plumbing.text import counted, listed
from lookgen.result.changes import ADDITIONS, EXPOSURES, HARMLESS, REMOVALS, Change, ChangeKind, Hold

_REVIEW = "Review it and merge it by hand."
_REMOVAL = "Saved dashboards are not in git, so check them before you merge. Or set merge_removals."
_IN_USE = "Looker shows it in use. Mend what uses it, and merge by hand."
_IN_DOUBT = "Looker could not tell whether it is in use. Check saved dashboards before you merge."
_UNUSED = "Looker shows no use of it. Merge by hand, or set merge_removals."
_CHECK_THE_KEY = "Sums through joins rest on the key. Run `lookgen verify --keys`, and merge by hand."
_ADVICE = {
    **dict.fromkeys(REMOVALS, _REMOVAL),
    ChangeKind.KEY_CHANGED: _CHECK_THE_KEY,
    ChangeKind.KEY_ADDED: _CHECK_THE_KEY,
    ChangeKind.TYPE_CHANGED: "Its numbers may differ, even where the LookML does not. Check them, and merge by hand.",
    ChangeKind.GRANT_UNDEFINED: "Define the access_grant in that model, or merge by hand if an imported file does.",
    ChangeKind.SCHEMA_ADDED: "If it is somebody's scratch schema, close this pull request and leave the schema out.",
}


def hold(code: str, message: str, fix: str = _REVIEW, change: Change | None = None) -> Finding:
    return Hold(f"held-{code}", message, fix, severity=Severity.ERROR, change=change)


def is_held(change: Change, merge_removals: bool) -> bool:
    """Whether a change waits for a person because of its kind.

    One that is harmless but for a fault is not held here, but as that fault.
    """
    if merge_removals and change.kind in REMOVALS:
        return change.usage is not None and change.usage.may_be_in_use
    return change.kind not in HARMLESS


def _advice_for(change: Change) -> str:
    if change.usage is None or change.kind not in REMOVALS:
        return change.fix or _ADVICE.get(change.kind, _REVIEW)
    return _IN_USE if change.usage.fields else _IN_DOUBT if change.usage.doubts else _UNUSED


def holds_for(changes: Sequence[Change], findings: Sequence[Finding], merge_removals: bool) -> list[Finding]:
    held = [change for change in changes if is_held(change, merge_removals)]
    holds = [hold(each.kind, each.message, _advice_for(each), each) for each in held if not each.renaming]
    holds += _of_renamings([each for each in held if each.renaming])
    if broken := len({each for each in findings if each.severity is Severity.ERROR and each.code not in NOT_BREAKAGE}):
        fix = "Commit the fix on the pull request's branch, then merge it by hand."
        if mendable := sum(bool(each.edits) for each in set(findings)):
            fix += f" `lookgen sync --fix` does that for {counted(mendable, 'finding')}."
        breakage = hold("breakage", f"your LookML or rules need mending in {counted(broken, 'place')}", fix)
        holds.insert(sum(change.kind in EXPOSURES for change in held), breakage)
    return holds


def removals_in_use(changes: Sequence[Change]) -> Iterator[Finding]:
    """Where no merge waits for a person, as in `generate`, these are the errors that call one."""
    for change in changes:
        if change.kind in REMOVALS and change.usage and change.usage.may_be_in_use:
            use = "Looker shows it in use" if change.usage.fields else "Looker could not tell whether it is in use"
            fix = "Mend the dashboards and Looks that use it first."
            yield Finding("removal-in-use", f"{change.message}, and {use}", fix, severity=Severity.ERROR)


def _of_renamings(changes: Sequence[Change]) -> list[Finding]:
    """Gives one hold for all the changes that renames make, since they ask a person one question."""
    if not changes:
        return []
    names = ", ".join(sorted({pair for each in changes for pair in each.renaming.split(", ")}))
    places = listed(list(dict.fromkeys(each.explore or each.view or each.place for each in changes)))
    message = f"a name is repointed, from {names}, in {counted(len(changes), 'place')}: {places}"
    return [hold(ChangeKind.REPOINTED, message, "If that is a rename, merge by hand.")]


def only_adds(changes: Sequence[Change]) -> bool:
    return all(change.kind in ADDITIONS for change in changes)
