"""Tells the warnings that every run repeats from those that tonight's change brings."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from lookgen.findings import Finding, Severity
from lookgen.planning.plan import Plan
from lookgen.stored.delta import table_delta
from lookgen.stored.record import ViewRecord


def with_standing_marked(plan: Plan) -> list[Finding]:
    """Marks what a run has found in the tables and the rules, unless it is about something that changes.

    Nothing remembers findings. So one counts as news if its table is new, or if it names what comes or goes there.
    """
    if not plan.findings:
        return []
    new_tables, changed = set[str](), {"": _words(column or view for view, column in plan.dropped_columns)}
    places = {each.place for each in plan.findings}
    for path, file in plan.writes.items():
        if isinstance(record := file.record, ViewRecord) and (table := str(record.table)) in places:
            if old := plan.project.generated.get(path):
                changed[table] = _words(_names_that_differ(old, record))
            else:
                new_tables.add(table)

    def is_news(finding: Finding) -> bool:
        is_named = not changed.get(finding.place, set()).isdisjoint(_words([finding.message]))
        return finding.severity is Severity.ERROR or finding.place in new_tables or is_named

    return [each if is_news(each) else replace(each, is_standing=True) for each in plan.findings]


def _names_that_differ(old: ViewRecord, new: ViewRecord) -> Iterator[str]:
    came, went, stayed = table_delta(old, new)
    yield from (each.column for each in (*came, *went, *(now for was, now in stayed if was != now)))
    yield from old.fields.keys() ^ new.fields.keys()


def _words(texts: Iterable[str]) -> set[str]:
    return set(re.findall(r"\w+", " ".join(texts).lower()))
