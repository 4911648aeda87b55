"""The file in which `lookgen adopt` keeps its decisions, as rules."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import yaml

from lookgen.errors import SettingsError
from lookgen.settings import values
from lookgen.settings.file import entries_as_written
from lookgen.settings.model import ADOPTED_FILE, FILE_NAME, READERS
from lookgen.settings.rules import TableRule
from lookgen.text import listed

WrittenRule = Mapping[str, Any]

_WIDTH = 120
_LONGEST_PLAIN_KEY = 1000
_MAY_BE_DEFAULTS = ("explore", "measures", "new_columns", "omit", "primary_key")
_LINE = re.compile("[^\r\n\x85\u2028\u2029]*(?:\r\n|.|$)", re.DOTALL)  # as YAML counts them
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
    rules = {key: defaults | rule if _names_a_view(rule) else rule for key, rule in tables.items()}
    read = values.read_entries({"dialect": entries.get("dialect"), "tables": rules}, ADOPTED_FILE, READERS)
    return read | {"tables": tuple(map(bound, read["tables"]))}


def bound(rule: TableRule) -> TableRule:
    """So that it picks nothing by a generated name, which it may itself have given to something else."""
    columns = tuple(replace(each, is_bound=not each.is_implied) for each in rule.columns)
    return replace(rule, is_bound=True, columns=columns)


def with_rules(content: bytes | None, rules: Mapping[str, WrittenRule], dialect: str | None) -> bytes:
    """Puts each rule in place of the one with its key, or else at the end. All else stays as people left it."""
    content = content or _beginning(rules, dialect).encode()
    before, text = entries_as_written(content, ADOPTED_FILE), content.decode(errors="surrogateescape")
    newline, defaults = "\r\n" if "\r\n" in text else "\n", _section(before, "defaults")
    written = {key: _indented(_lines(key, _less(rule, defaults), _WIDTH - 2)) for key, rule in rules.items()}
    lines, spans = _LINE.findall(text.rstrip() + newline), _spans(content)
    for key in sorted(written.keys() & spans.keys(), key=lambda key: -spans[key].start):
        comments = [line for line in lines[spans[key]] if line.lstrip().startswith("#")]
        lines[spans[key]] = [*comments, *(line + newline for line in written.pop(key))]
    lines += (line + newline for own in written.values() for line in own)
    result = "".join(lines).encode(errors="surrogateescape")
    _check(result, before, rules)
    return result


def line_of_rule(content: bytes, key: str) -> int | None:
    span = _spans(content).get(key)
    return span and span.start + 1


def _check(result: bytes, before: dict[str, Any], rules: Mapping[str, WrittenRule]) -> None:
    """Reads it back, so that no file is written which has lost a rule, or which no command would accept."""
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


def _less(rule: WrittenRule, defaults: Mapping[str, Any]) -> WrittenRule:
    if not _names_a_view(rule):
        return rule
    as_read = entries_as_written(_inline({key: rule.get(key) for key in defaults}).encode(), ADOPTED_FILE)
    differing = {key: rule.get(key) for key in defaults if as_read[key] != defaults[key]}
    return {key: value for key, value in {**rule, **differing}.items() if key in differing or key not in defaults}


def _spans(content: bytes) -> dict[str, slice]:
    """Gives the lines of each table's rule."""

    def last_line(node: yaml.Node) -> int:
        if isinstance(node, yaml.CollectionNode) and not node.flow_style:  # whose own end is where the next begins
            return last_line(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
        return int(node.end_mark.line - (not node.end_mark.column))

    root = yaml.compose(content, yaml.SafeLoader)
    sections = (value for key, value in (root.value if root else ()) if key.value == "tables")
    entries = (entry for each in sections if isinstance(each, yaml.MappingNode) for entry in each.value)
    return {key.value: slice(key.start_mark.line, last_line(rule) + 1) for key, rule in entries}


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
    return [*first, f"{last} {_inline(value)}"]


def _key(key: str) -> list[str]:
    """Writes a key and its colon. YAML takes a long key only after a question mark, on a line of its own."""
    text = _inline(key)
    return [f"{text}:"] if len(text.encode()) < _LONGEST_PLAIN_KEY else [f"? {text}", ":"]


def _inline(value: object) -> str:
    text = yaml.dump(
        [value], Dumper=_Dumper, default_flow_style=True, width=1 << 30, allow_unicode=True, sort_keys=False
    )
    return text.strip()[1:-1]


class _Dumper(yaml.SafeDumper):
    """Keeps every text on one line, and writes no aliases."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')
