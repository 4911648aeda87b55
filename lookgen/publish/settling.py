"""Puts a refusal into words, with the rule or refinement that settles it for good."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from lookgen.planning.deeds import Deed, FileSubject
from lookgen.plumbing.text import excerpt, shown
from lookgen.publish.refusal import Refusal
from lookgen.result.changes import Change, ChangeKind
from lookgen.settings.writing import rule_text

_TO_ACCEPT = "To accept it after all, merge by hand."
_TO_BRING_BACK = "To settle it, bring it back in the warehouse, or define it in LookML of your own."


def holds_for_refusal(refusal: Refusal, deeds: Sequence[Deed], paths: Mapping[FileSubject, str]) -> Iterator[Change]:
    """Gives a hold for each deed that was declined, or for each file in which something was undone."""
    if refusal.kind is ChangeKind.DECLINED:
        had = "had" if refusal.is_certain else "may have had"
        for deed in deeds:
            yield _hold(refusal, [deed], f"a person closed {refusal.url}, which {had} this: {_in_words(deed)}")
        return
    for _, group in groupby(deeds, key=lambda each: each.subject):
        own = list(group)
        path = paths[own[0].subject]
        if refusal.kind is ChangeKind.EDITED:
            message = f"a person edited {path}, and this writes over that"
        else:
            message = f"a person took back a change to {path}, and this makes it again"
        yield _hold(refusal, own, message, path)


def _hold(refusal: Refusal, deeds: Sequence[Deed], message: str, path: str = "") -> Change:
    """Makes the hold for refused deeds. With a path, it is about the whole file."""
    deed, fix = deeds[0], f"{_advice(deeds)} {_TO_ACCEPT}"
    name = deed.record.view if path or deed.subject.is_explore else deed.view
    explore, view = (name, "") if deed.subject.is_explore else ("", name)
    if path:
        return Change(refusal.kind, message, explore=explore, view=view, place=path, fix=fix)
    fields = column.fields if (column := deed.column_record) else ()
    value = " ".join(deed.lines[1:] or deed.lines) or deed.type or None
    return Change(
        refusal.kind,
        message,
        explore=explore,
        view=view,
        fields=fields,
        column=deed.column,
        parameter=_key_of(deed),
        before=None if deed.arrives else value,
        after=value if deed.arrives else None,
        fix=fix,
    )


def _key_of(deed: Deed) -> str:
    return deed.lines[-1].partition(":")[0] if deed.lines and not (deed.is_block or deed.is_comment) else ""


def _in_words(deed: Deed) -> str:
    owner = f"explore {deed.view}" if deed.subject.is_explore else deed.view
    fate = "added" if deed.arrives else "removed"
    if deed.lines:
        blocks = "".join(f": {line.replace(':', '', 1)}" for line in deed.lines[1:-1])
        return f"{owner}{blocks} {'gains' if deed.arrives else 'loses'} {excerpt(deed.lines[-1])}"
    if deed.type:
        return f"{owner}: column {shown(deed.column)} {'gets' if deed.arrives else 'loses'} type {shown(deed.type)}"
    if column := deed.column_record:
        return f"{owner}: column {shown(deed.column)} is {fate}" + f", of type {shown(column.type)}" * deed.arrives
    return f"{'explore' if deed.subject.is_explore else 'view'} {deed.view}, of {shown(deed.record.table)}, is {fate}"


def _advice(deeds: Sequence[Deed]) -> str:
    """Names the rule or refinement that would settle the refused deeds, which are all of one file."""
    record = deeds[0].record
    own, refinement = f"view: {record.view}", f"view: +{record.view}"
    if deeds[0].subject.is_explore:
        rule = rule_text(record.table, "explore: false")
        return f"To settle it, write this explore yourself, and add the rule {rule}."
    if arriving := {each.column for each in deeds if each.arrives and (each.is_whole or _is_a_dimension(each))}:
        columns = [] if "" in arriving else sorted(arriving)
        return f"To keep it out for good, add the rule {rule_text(record.table, 'exclude: true', columns)}."
    if any(not each.lines for each in deeds):
        return _TO_BRING_BACK
    if going := [each.lines for each in deeds if not each.arrives and each.lines[0] == own]:
        lines = min(going, key=lambda lines: (-len(lines), lines))
        statement = " { ".join([refinement, *lines[1:]]) + " }" * (len(lines) - 1)
        return f"To keep it for good, move it to a refinement, such as `{statement}`."
    if key := _key_of(deeds[0]):
        return f"To settle it, set {key} in a refinement: `{refinement} {{ ... }}`."
    return f"To settle it, say what you want in a file of your own, or in a refinement: `{refinement} {{ ... }}`."


def _is_a_dimension(deed: Deed) -> bool:
    """Whether a deed adds or removes a column's dimension. A measure may go and leave its column."""
    return bool(deed.column) and len(deed.lines) == 2 and deed.lines[1].startswith("dimension")
