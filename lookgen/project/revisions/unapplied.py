"""Notices rules that have changed between two states of a project, while the generated files have not."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.catalog.selection import glob_matches, path_matches
from lookgen.errors import SettingsError
from lookgen.findings import Finding
from lookgen.plumbing.text import listed
from lookgen.settings.file import entries_as_written
from lookgen.settings.model import SHARED

RULES_NOT_APPLIED = "rules-not-applied"
# The settings that are taken out here, and the quiet rules, write nothing by themselves.
_SHAPING = SHARED - {"dialect", "ignore", "new_columns", "secret_columns", "tables"}
_QUIET_RULES = ("new_columns", "secret")


def unapplied_rules(
    before: Mapping[str, bytes], after: Mapping[str, bytes], old: ResolvedProject, new: ResolvedProject
) -> Iterator[Finding]:
    """Yields a finding for each settings file whose rules changed, while the files that they shape did not.

    `before` and `after` are the contents of the settings files. Only a run can tell what their change does.
    """
    if before == after or not new.sources.records:
        return
    records = {**old.sources.records, **new.sources.records}
    rewritten = {
        each.table for path, each in records.items() if old.sources.files.get(path) != new.sources.files.get(path)
    }

    def is_applied(key: str) -> bool:
        tables = {
            each.table for each in records.values() if path_matches(key, each.table) or glob_matches(key, each.view)
        }
        return not rewritten.isdisjoint(tables) if tables else bool(rewritten)

    for name in sorted({*before, *after}):
        with suppress(SettingsError):  # the next run says what is wrong with it
            was, now = (entries_as_written(side.get(name, b""), name) for side in (before, after))
            keys = [] if rewritten else [key for key in sorted(_SHAPING) if was.get(key) != now.get(key)]
            had, has = _table_rules(was), _table_rules(now)
            keys += (f"tables: {key}" for key in {**had, **has} if had.get(key) != has.get(key) and not is_applied(key))
            if keys:
                message = f"{listed(keys)} changed, but the generated files did not, so the effect is not shown here"
                yield Finding(RULES_NOT_APPLIED, message, "Run `lookgen generate`, and commit what it writes.", name)


def _table_rules(entries: Mapping[str, Any]) -> dict[str, object]:
    tables = entries.get("tables")
    rules = ((key, rule) for key, rule in tables.items() if isinstance(rule, dict)) if isinstance(tables, dict) else ()
    shaping = ((key, {name: each for name, each in rule.items() if name not in _QUIET_RULES}) for key, rule in rules)
    return {key: rule for key, rule in shaping if rule}
