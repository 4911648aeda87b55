"""The file in which `lookgen adopt` keeps its decisions, as rules."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lookgen.errors import SettingsError
from lookgen.lookml.editing import Edit, edited
from lookgen.plumbing.text import listed
from lookgen.settings import values
from lookgen.settings.editing import SettingsTree, inline
from lookgen.settings.file import entries_as_written
from lookgen.settings.model import ADOPTED_FILE, FILE_NAME, READERS
from lookgen.settings.rules import TableRule

WrittenRule = Mapping[str, Any]

_WIDTH = 120
_LONGEST_PLAIN_KEY = 1000
_MAY_BE_DEFAULTS = ("explore", "measures", "new_columns", "omit", "primary_key")
# A hand-written view showed every row, whichever columns its table has or gains.
_EVERY_ROW = {"deleted": False, "history": False}
_HEADER = f"""\
# What `lookgen adopt` decided, so that each generated view is as the hand-written one was. You may edit it.
# These are rules, as in {FILE_NAME}, but each key is an exact name in the warehouse.
# Delete an `exclude` to publish that column or table. Give a column `measures: [sum, avg]` to get those.
"""


def read_adopted(content: bytes) -> dict[str, Any]:
    entries = entries_as_written(content, ADOPTED_FILE)
    if others := sorted(entries.keys() - {"dialect", "defaults", "tables"}):
        raise SettingsError(
            f"{ADOPTED_FILE} holds only dialect, defaults and tables. Move {listed(others)} to {FILE_NAME}."
        )
    defaults, tables = _section(entries, "defaults"), _section(entries, "tables")
    if others := sorted(defaults.keys() - {*_MAY_BE_DEFAULTS}):
        raise SettingsError(f"{ADOPTED_FILE}: defaults takes only {listed(_MAY_BE_DEFAULTS)}, and not {others[0]}.")
    READERS["tables"]({"defaults": defaults}, ADOPTED_FILE)  # so that an error names them, and not a table
    rules = {key: _EVERY_ROW | defaults | rule if _names_a_view(rule) else rule for key, rule in tables.items()}
    read = values.read_entries({"dialect": entries.get("dialect"), "tables": rules}, ADOPTED_FILE, READERS)
    return read | {"tables": tuple(map(bound, read["tables"]))}


def bound(rule: TableRule) -> TableRule:
    """Makes a rule pick only by exact names in the warehouse.

    It must not pick by a generated name, which it may itself have given to something else.
    """
    columns = tuple(replace(each, is_bound=not each.is_implied) for each in rule.columns)
    return replace(rule, is_bound=True, columns=columns)


def with_rules(text: str, rules: Mapping[str, WrittenRule], dialect: str | None) -> str:
    """Puts each rule in place of the one with its key, or else at the end. All else stays as people left it."""
    text = (text if text.strip() else _beginning(rules, dialect)).rstrip()
    before, nodes = entries_as_written(text.encode(), ADOPTED_FILE), SettingsTree(text, ADOPTED_FILE).nodes
    defaults, edits, added = _section(before, "defaults"), [], []
    for key, rule in rules.items():
        written = "\n  ".join(_lines(key, _without_defaults(rule, defaults), _WIDTH - 2))
        if node := nodes.get(("tables", key)):
            edits.append(Edit(node.start, node.end, written))
        else:
            added.append(f"\n  {written}")
    result = edited(text, edits) + "".join(added) + "\n"
    _check(result.encode(), before, rules)
    return result


def _check(result: bytes, before: dict[str, Any], rules: Mapping[str, WrittenRule]) -> None:
    """Reads the new text back, so that no file is written which has lost a rule, or which no command would accept."""
    advice = f"{ADOPTED_FILE} must end with its tables, indented by two spaces, for adopt to change them."
    try:
        tables = _section(entries_as_written(result, ADOPTED_FILE), "tables")
    except SettingsError:
        raise SettingsError(advice) from None
    others = ((key, rule) for key, rule in _section(before, "tables").items() if key not in rules)
    if not rules.keys() <= tables.keys() or any(key not in tables or tables[key] != rule for key, rule in others):
        raise SettingsError(advice)
    read_adopted(result)


def _section(entries: Mapping[str, Any], key: str) -> dict[str, Any]:
    return values.mapping(entries.get(key), f"{ADOPTED_FILE}: {key}")


def _names_a_view(rule: object) -> bool:
    return isinstance(rule, Mapping) and "name" in rule


def _beginning(rules: Mapping[str, WrittenRule], dialect: str | None) -> str:
    """Writes the top of a new file, whose defaults are what most of its views have in common."""
    views, defaults = list(filter(_names_a_view, rules.values())), {}
    for key in _MAY_BE_DEFAULTS:
        given = [rule[key] for rule in views if key in rule]
        if given and given.count(commonest := max(given, key=given.count)) > max(1, len(views) / 2):
            defaults[key] = commonest
    lines = [f"dialect: {dialect}"] if dialect else []
    if defaults:
        lines.append("# For each table that has a `name`, unless it gives another value, or null for none.")
        lines += _entry("defaults", defaults)
    return _HEADER + "\n".join([*lines, "tables:"])


def _without_defaults(rule: WrittenRule, defaults: Mapping[str, Any]) -> WrittenRule:
    if not _names_a_view(rule):
        return rule
    as_read = entries_as_written(inline({key: rule.get(key) for key in defaults}).encode(), ADOPTED_FILE)
    differing = {key: rule.get(key) for key in defaults if as_read[key] != defaults[key]}
    return {key: value for key, value in {**rule, **differing}.items() if key in differing or key not in defaults}


def _lines(key: str, rule: WrittenRule, width: int) -> list[str]:
    """Writes a rule on one line if it fits, or else with a line for each option, and likewise for its columns."""
    if len((whole := _entry(key, rule))[-1]) <= width:
        return whole
    own = [line for name, value in rule.items() if name != "columns" for line in _entry(name, value)]
    if "columns" in rule:
        together = _entry("columns", rule["columns"])
        apart = [line for name, value in rule["columns"].items() for line in _entry(name, value)]
        own += together if len(together[0]) <= width - 2 else ["columns:", *_indented(apart)]
    return [*_key(key), *_indented(own)]


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _entry(key: str, value: object) -> list[str]:
    *first, last = _key(key)
    return [*first, f"{last} {inline(value)}"]


def _key(key: str) -> list[str]:
    """Writes a key and its colon. YAML takes a long key only after a question mark, on a line of its own."""
    text = inline(key)
    return [f"{text}:"] if len(text.encode()) < _LONGEST_PLAIN_KEY else [f"? {text}", ":"]
