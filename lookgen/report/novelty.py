"""Tells the findings of one change from those that every run repeats."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from lookgen.findings import Finding, Severity
from lookgen.project.plan import Plan


def of_this_change(findings: Iterable[Finding], of_sources: Collection[Finding], plan: Plan) -> list[Finding]:
    """`of_sources` are what the run found in the tables and rules, before it compared anything.

    Nothing remembers those. One counts as new if its table is, or if it names something of that table which changes.
    """
    records = [*plan.project.records.values(), *(file.record for file in plan.writes.values())]
    tables = {name: str(record.table) for record in records for name in (record.view, record.explore_name) if name}
    changed: defaultdict[str, set[str]] = defaultdict(set)
    for change in plan.changes:
        names = (*change.fields, change.column, change.join, change.before or "")
        changed[tables.get(change.view or change.explore, "")].update(_words(" ".join(names)))
    new = {tables[view] for view in plan.new_views.values()}

    def is_new(finding: Finding) -> bool:
        is_named = finding.place in changed and not changed[finding.place].isdisjoint(_words(finding.message))
        return finding not in of_sources or finding.place in new or bool(finding.place and is_named)

    return [each for each in findings if each.severity is Severity.ERROR or is_new(each)]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
