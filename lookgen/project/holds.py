"""Which changes may merge with nobody watching."""

from lookgen.findings import Finding, Severity
from lookgen.project.change import ADDITIONS, ChangeKind
from lookgen.project.plan import Plan
from lookgen.text import counted, listed

_REVIEW = "Review it and merge it by hand."
_REMOVAL = "Saved dashboards are not in git, so check them before you merge. Or set merge_removals."

_HOLDS = {
    ChangeKind.REPOINTED: ("a name now points at another table or column", _REVIEW),
    ChangeKind.VIEW_REMOVED: ("a view, an explore or a join disappears", _REMOVAL),
    ChangeKind.FIELDS_REMOVED: ("a field disappears", _REMOVAL),
    ChangeKind.KIND_CHANGED: ("a field changes its kind", _REVIEW),
    ChangeKind.KEY_CHANGED: ("a primary key changes or goes", _REVIEW),
    ChangeKind.ACCESS_WIDENED: ("an access grant is no longer required", _REVIEW),
    ChangeKind.SCHEMA_ADDED: (
        "views come from a schema that the project has not seen",
        "If it is somebody's scratch schema, close this pull request and leave the schema out.",
    ),
}
_REMOVALS = (ChangeKind.VIEW_REMOVED, ChangeKind.FIELDS_REMOVED)


def hold(code: str, message: str, fix: str = _REVIEW) -> Finding:
    return Finding(f"held-{code}", message, fix, severity=Severity.ERROR)


def holds_for(plan: Plan, merge_removals: bool) -> list[Finding]:
    holds = []
    if broken := sum(finding.severity is Severity.ERROR for finding in plan.findings):
        fix = "Commit the fix on the pull request's branch, then merge it by hand."
        holds.append(hold("breakage", f"your LookML or rules need mending in {counted(broken, 'place')}", fix))
    for kind in dict.fromkeys(change.kind for change in plan.changes):
        if kind in _HOLDS and not (merge_removals and kind in _REMOVALS):
            reason, fix = _HOLDS[kind]
            views = sorted({change.view for change in plan.changes if change.kind is kind and change.view})
            holds.append(hold(kind, f"{reason} ({listed(views, 4)})" if views else reason, fix))
    return holds


def only_adds(plan: Plan) -> bool:
    return all(change.kind in ADDITIONS for change in plan.changes)
