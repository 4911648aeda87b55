"""Finds what the ledger lost in people's commits, as when one takes it back to an earlier version that is whole."""

from collections.abc import Iterator
from contextlib import suppress

from lookgen.planning.deeds import Deed
from lookgen.planning.plan import Plan
from lookgen.publish.history import FileHistory
from lookgen.publish.renamed import RenamedNewcomers
from lookgen.publish.undone import PeoplesSteps
from lookgen.stored.ledger import FILE_NAME, Entry, How, Ledger, Withheld, digests, key_of, read_ledger
from lookgen.stored.record import UnreadableRecordError, ViewRecord

_Protection = tuple[str, str]  # the digests of a table and of its column, which is empty for the whole table


def after_forgetting(
    plan: Plan, history: FileHistory, people: PeoplesSteps, newcomers: RenamedNewcomers
) -> Iterator[tuple[Deed, str]]:
    """Gives the newcomers that may be something which was withheld, with the reason."""
    steps = [step for step in history.main_line[FILE_NAME] if step.before and people.is_a_persons(step)]
    if not steps:
        return
    history.fetch_texts(steps)
    records = (file.record for file in plan.writes.values())
    written = {key_of(record.table): record for record in records if isinstance(record, ViewRecord)}
    published = {key_of(record.table): record for record in plan.project.generated.values()}
    # What the rules still find, or a person has published, is accounted for.
    known = _protections(plan.ledger or plan.project.ledger) | _protections(plan.project.ledger)
    for key, record in published.items():
        columns = digests(each.column for view in record.all_views for each in view.columns)
        known |= {(key, column) for column in ("", *columns)}
    tables = {key for key, _ in known} | written.keys()
    for step in steps:
        before, after = (_protections(_ledger_in(history.text_of(blob))) for blob in (step.before, step.after))
        why = f"commit {step.moment.commit[:7]} took something that was withheld out of the ledger, and this may be it"
        for key in sorted({key for key, _ in before - after - known}):
            if key in written:
                yield from newcomers.in_table(written[key].table, step.moment, why)
            elif key not in tables:
                yield from newcomers.new_tables(step.moment, why)


def _ledger_in(text: str) -> Ledger:
    with suppress(UnreadableRecordError):  # it is deleted or damaged, and says nothing
        return read_ledger(text, FILE_NAME)
    return Ledger()


def _protections(ledger: Ledger) -> set[_Protection]:
    entries = [entry for entry in ledger.entries.values() if entry.protects]
    columns = {(entry.table, each.column) for entry in entries for each in _protected_in(entry)}
    return {(entry.table, "") for entry in entries if entry.whole} | columns


def _protected_in(entry: Entry) -> list[Withheld]:
    """Lists a table's protected columns. A table that is withheld whole has none, as its columns are not tracked."""
    return [] if entry.whole else [each for each in entry.columns if each.how is not How.OMITTED]
