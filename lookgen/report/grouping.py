"""Arranges changes, findings and holds for a reader, the same way on a terminal and in a pull request."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from lookgen.findings import Finding, Severity
from lookgen.plumbing.text import counted, listed
from lookgen.result.changes import EXPOSURES, Change, change_behind

_MOST_ALIKE = 5
_MOST_FINDINGS = 10  # of one cause, that are each printed
_FEW_PLACES = 3


def by_model(changes: Iterable[Change]) -> dict[str, list[Change]]:
    """Puts changes under a heading for each set of models that see them, in order of explore and view."""
    groups = defaultdict(list)
    for change in sorted(
        changes, key=lambda each: (each.models, not each.explore, each.explore or each.view, each.harmless)
    ):
        noun = "Model" if len(change.models) == 1 else "Models"
        groups[f"{noun} {', '.join(change.models)}" if change.models else "Outside the models"].append(change)
    return {heading: list(_folded(its_changes)) for heading, its_changes in groups.items()}


def _folded(changes: Iterable[Change]) -> Iterator[Change]:
    """Folds an edit that is made in many places into one line. Each change of access keeps its own."""
    alike: defaultdict[object, list[Change]] = defaultdict(list)
    for each in changes:
        may_fold = each.parameter and each.kind not in EXPOSURES
        alike[(each.kind, each.parameter, each.before, each.after, each.harmless) if may_fold else each].append(each)
    for first, *others in alike.values():
        if len(others) < _MOST_ALIKE:
            yield from (first, *others)
        else:
            where = listed(list(dict.fromkeys(each.explore or each.view or each.place for each in others)))
            message = f"{first.message}; the same in {counted(len(others), 'more place')}, in {where}"
            yield replace(first, message=message)


def not_among(changes: Iterable[Change], holds: Sequence[Finding]) -> list[Change]:
    """Picks the changes that no hold already tells of."""
    held = set(map(change_behind, holds))
    return [change for change in changes if change not in held]


def folded_findings(findings: Iterable[Finding]) -> list[Finding]:
    """Puts one finding in the place of many that have the same cause, with their number and a few of their places."""
    by_cause, causes = defaultdict(list), []
    for each in findings:
        is_particular = each.severity is Severity.ERROR and each.line is not None
        causes.append((cause := (each.code, each.severity, each.missing or each.message * is_particular), each))
        by_cause[cause].append(each)
    shown = []
    for cause, each in causes:
        if len(alike := by_cause[cause]) <= _MOST_FINDINGS:
            shown.append(each)
        elif each is alike[0]:
            shown.append(_with_others(each, alike[1:]))
    return shown


def _with_others(finding: Finding, others: Sequence[Finding]) -> Finding:
    places = list(dict.fromkeys(each.location for each in others if each.place))
    where = f", in {', '.join(places[:_FEW_PLACES])}{' and elsewhere' * (len(places) > _FEW_PLACES)}" if places else ""
    more = f"There are {len(others):,} more like this{where}. --json lists them all."
    return replace(finding, fix=f"{finding.fix}\n{more}".strip())


def with_last_of_each_fix(holds: Sequence[Finding]) -> Iterator[tuple[Finding, bool]]:
    for place, hold in enumerate(holds, 1):
        yield hold, place == len(holds) or holds[place].fix != hold.fix
