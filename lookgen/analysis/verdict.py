"""Judges whether going from one tree to another is harmless.

Every command that changes or compares LookML asks this.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from lookgen.analysis.access.exposures import exposures
from lookgen.analysis.access.paths import Access
from lookgen.analysis.access.unguarded import unguarded_readers
from lookgen.analysis.compare.project import compare
from lookgen.analysis.compare.renamings import with_renamings_marked
from lookgen.analysis.drift.faults import drift
from lookgen.analysis.impact import Impact
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lint.faults import Fault, LintReport, once_each
from lookgen.analysis.lint.new_faults import new_faults
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.resolve.sources import MANIFESTS
from lookgen.analysis.silence import Silence
from lookgen.findings import Finding, Severity
from lookgen.findings.codes import NOT_UNDERSTOOD
from lookgen.result.changes import EXPOSURES, Change, ChangeKind, by_importance
from lookgen.stored.ledger import FILE_NAME as LEDGER
from lookgen.stored.ledger import How, Ledger
from lookgen.warehouse.syntax import SqlSyntax

_CANNOT_TELL = "lookgen cannot tell what a change breaks in a file that it cannot read."


@dataclass
class Verdict:
    """The judgement of a step between two trees, which is harmless if each change is and no finding is an error."""

    changes: list[Change]
    faults: list[Finding]  # the new findings that take no lineage
    unseen: list[str]  # hand-written files that differ, but that no model includes
    linted: LintReport  # of the new project's files that could have gained a fault
    _of_the_lineage: Callable[[], list[Finding]]

    @cached_property
    def findings(self) -> list[Finding]:
        """All that the old tree did not have. Drift and unguarded readers are slow to find, so they wait till now."""
        return self.faults + self._of_the_lineage()


def verdict(
    old: ResolvedProject,
    new: ResolvedProject,
    syntax: SqlSyntax | None = None,
    stock: Collection[str] = (),
    ignore: Collection[str] = (),
    by_record: Collection[str] = (),
) -> Verdict:
    """Finds the changes and the new findings between two states of a project.

    `syntax` is the warehouse's, if that is known, and `ignore` are the codes of findings to leave out.

    Two sorts of generated file spare some work: `stock` ones need no lint, and for those `by_record`, the record tells
    what each field reads.
    """
    comparison, silence = compare(old, new, syntax), Silence(new.sources, ignore)
    linted = new_faults(old, new, comparison, stock)
    faults = {fault: finding for fault, finding in linted.new.items() if not silence.covers(finding)}
    changes = _with_faults_marked(comparison.changes, faults)
    held = {(change.place, change.line) for change in changes if not change.harmless}
    changes += (each for each in _not_understood(faults, new, comparison.unseen) if (each.place, each.line) not in held)

    before, after = Access(State(old, syntax)), Access(State(new, syntax))
    changes += exposures(before, after, comparison, changes, by_record)
    changes += _of_a_lost_ledger(old, new)
    findings = _with_unreadable_files(once_each(faults.items()), linted.checked if changes else (), old, new)
    findings += Impact(old, new, changes, linted).findings()

    def of_the_lineage() -> list[Finding]:
        drifted = drift(before.state, after.state, comparison.paths)
        return silence.others(drifted + _newly_unguarded(before, after, changes))

    marked = sorted(with_renamings_marked(_each_once(changes)), key=by_importance)
    return Verdict(marked, silence.others(findings), comparison.unseen, linted.after, of_the_lineage)


def _each_once(changes: list[Change]) -> list[Change]:
    """Drops the harmless addition of an explore or a join that is also listed as opening a way to something."""
    opening = [each for each in changes if each.kind in EXPOSURES and each.explore]

    def is_opening(added: Change) -> bool:
        same = (each for each in opening if each.explore == added.explore and set(each.models) >= set(added.models))
        return any(added.join in ("", each.join) for each in same)

    return [each for each in changes if not (each.kind is ChangeKind.EXPLORE_ADDED and is_opening(each))]


def _of_a_lost_ledger(old: ResolvedProject, new: ResolvedProject) -> Iterator[Change]:
    """Yields a change if the ledger has gone while generated files remain.

    No run deletes the ledger, and without it a renamed column that was withheld looks like any other.
    """
    if old.ledger.entries and not new.ledger.format and new.sources.records:
        message = "the ledger is gone, and with it the memory of what was withheld"
        yield Change(ChangeKind.WAS_WITHHELD, message, fix=f"Restore {LEDGER} from git, or merge by hand to forget.")


def _with_unreadable_files(
    findings: list[Finding], paths: Collection[str], old: ResolvedProject, new: ResolvedProject
) -> list[Finding]:
    """Adds to the findings each unreadable file among `paths`, even an old one, since it may hide what a change breaks.

    A file that no model includes is nothing to Looker, so its fault is only a warning.
    """

    def is_seen(path: str) -> bool:
        return not new.models or path in MANIFESTS or new.is_in_a_model(path) or old.is_in_a_model(path)

    unreadable = [fault for path in paths if is_seen(path) and (fault := new.sources.fault(path))]
    others = (each for each in findings if each not in unreadable)
    return [
        *(replace(each, fix=_CANNOT_TELL) for each in unreadable),
        *(
            replace(each, severity=Severity.WARNING)
            if each == new.sources.fault(each.place) and not is_seen(each.place)
            else each
            for each in others
        ),
    ]


def _newly_unguarded(before: Access, after: Access, changes: list[Change]) -> list[Finding]:
    """Finds the fields that read a newly protected column and lack its protection.

    Fields that were open stay so when their column gains a protection, and somebody has to hear of that.
    """
    is_narrowed = any(change.kind is ChangeKind.ACCESS_NARROWED for change in changes)
    was, now = (_protections_in_views(side.project.ledger) for side in (before, after))
    found = unguarded_readers(after) if is_narrowed or was != now else []
    known = {each.message for each in unguarded_readers(before)} if found else ()
    held = {(change.place, change.line) for change in changes if not change.harmless}
    return [each for each in found if each.message not in known and (each.place, each.line) not in held]


def _protections_in_views(ledger: Ledger) -> set[object]:
    """Gives what a ledger says is protected within views.

    That leaves out the tables that are excluded whole, and the columns that adopt only kept out of one view.
    """
    entries = (each for each in ledger.entries.values() if each.protects and each.whole is not How.EXCLUDED)
    return {(each.table, each.whole, *(one for one in each.columns if one.how is not How.OMITTED)) for each in entries}


def _with_faults_marked(changes: list[Change], faults: dict[Fault, Finding]) -> list[Change]:
    by_subject: dict[tuple[str, str], list[Fault]] = {}
    for fault in (fault for fault, finding in faults.items() if finding.severity is Severity.ERROR):
        by_subject.setdefault(fault.subject[:2], []).append(fault)
    return [_marked(change, by_subject) for change in changes] if by_subject else list(changes)


def _not_understood(
    faults: dict[Fault, Finding], project: ResolvedProject, unseen: Collection[str]
) -> Iterator[Change]:
    """Yields a change for each new thing that lint does not understand, since lookgen cannot call that harmless."""
    for fault, finding in faults.items():
        if finding.code in NOT_UNDERSTOOD and finding.severity is Severity.WARNING and finding.place not in unseen:
            key, name, part_key, part = fault.subject
            yield Change(
                ChangeKind.PARAMETER_CHANGED,
                f"{fault.subject} is new or changed, and {finding.message}",
                tuple(name for name, model in project.models.items() if model.includes_file(finding.place)),
                explore=name if key == "explore" else "",
                join=part if part_key == "join" else "",
                view=name if key == "view" else "",
                fields=(part,) if key == "view" and part else (),
                place=finding.place,
                line=finding.line,
                fix=f"If Looker takes it, merge by hand, or add {finding.code} to `ignore`.",
            )


def _marked(change: Change, faults: dict[tuple[str, str], list[Fault]]) -> Change:
    subject = ("explore", change.explore) if change.explore else ("view", change.view)
    parts = (change.join,) if change.join else change.fields
    own = faults.get(subject, ()) if change.harmless else ()
    is_at_fault = any(not parts or any(_is_part(fault.subject.part, part) for part in parts) for fault in own)
    return replace(change, adds_fault=True) if is_at_fault else change


def _is_part(block: str, name: str) -> bool:
    return bool(block) and (name == block or name.startswith(f"{block}_"))
