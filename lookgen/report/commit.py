"""Writes the body of a commit message: the columns and views that come and go."""

import json
import re
import textwrap
from collections.abc import Iterable, Mapping

from lookgen.planning.plan import Plan
from lookgen.plumbing.text import counted, listed
from lookgen.stored.delta import column_delta
from lookgen.stored.record import ColumnRecord, Record, ViewRecord

# For each of the four lists, as JSON. Azure DevOps refuses to merge with a long message.
_ROOM = 450
_LONGEST_NAME = 40
_ONLY_THE_LEDGER = "No LookML changes. Later runs compare the warehouse with this ledger."
_WRAPPER = textwrap.TextWrapper(72, initial_indent="- ", subsequent_indent="  ", break_long_words=False)

_Views = Mapping[str, ViewRecord]


def columns_changed(plan: Plan) -> str:
    old = _views(plan.project.records.get(path) for path in plan.paths)
    new = _views(file.record for file in plan.writes.values())
    sections = (
        _section("Columns removed", _only_in(old, new)),
        _section("Columns added", _only_in(new, old)),
        _section("Views removed, with their columns", {name: _names(old[name].columns) for name in old.keys() - new}),
        _section("Views added, with their columns", {name: _names(new[name].columns) for name in new.keys() - old}),
    )
    is_only_the_ledger = plan.ledger is not None and not (plan.writes or plan.deletes)
    return _ONLY_THE_LEDGER if is_only_the_ledger else "\n\n".join(filter(None, sections))


def _views(records: Iterable[Record | None]) -> _Views:
    return {view.view: view for record in records if isinstance(record, ViewRecord) for view in record.all_views}


def _only_in(these: _Views, those: _Views) -> dict[str, list[str]]:
    found = {}
    for name in these.keys() & those.keys():
        if columns := _names(column_delta(those[name].columns, these[name].columns).came):
            found[name] = columns
    return found


def _names(columns: Iterable[ColumnRecord]) -> list[str]:
    """Lists names for a commit message, where all but one plain word goes by its field.

    Services obey `[skip ci]`, `fixes #1` and `@name` even in quotes.
    """
    names = sorted(each.column if re.fullmatch(r"\w+", each.column) else each.name for each in columns)
    return [name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}..." for name in names]


def _section(heading: str, columns: Mapping[str, list[str]]) -> str:
    text = f"{heading}:"
    for done, view in enumerate(sorted(columns)):
        fuller = (f"{text}\n{_WRAPPER.fill(f'{view}: {listed(columns[view], most)}')}" for most in (12, 4, 1))
        fitting = next((each for each in fuller if len(json.dumps(each)) <= _ROOM), None)
        if fitting is None:
            return f"{text}\n- and {counted(len(columns) - done, 'more view')}"
        text = fitting
    return text if columns else ""
