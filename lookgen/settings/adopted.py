"""The file in which `lookgen adopt` keeps its decisions, as rules."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import yaml

from lookgen.errors import SettingsError
from lookgen.settings.file import read_text
from lookgen.settings.model import ADOPTED_FILE, FILE_NAME
from lookgen.settings.rules import TableRule
from lookgen.text import listed

_LONGEST_PLAIN_KEY = 1000
_HEADER = f"""\
# What `lookgen adopt` decided, so that each generated view is as the hand-written one was. You may edit it.
# These are rules, as in {FILE_NAME}, but each key is an exact name in the warehouse.
# Delete an `exclude` to publish that column or table, or a `measures` to get the usual ones.
"""


def read_adopted(content: bytes) -> dict[str, Any]:
    entries = read_text(content, ADOPTED_FILE)
    if others := sorted(entries.keys() - {"dialect", "tables"}):
        raise SettingsError(f"{ADOPTED_FILE} holds only dialect and tables. Move {listed(others)} to {FILE_NAME}.")
    return entries | {"tables": tuple(map(bound, entries.get("tables", ())))}


def bound(rule: TableRule) -> TableRule:
    """So that it picks nothing by a generated name, which it may itself have given to something else."""
    return replace(rule, is_bound=True, columns=tuple(replace(each, is_bound=True) for each in rule.columns))


def with_rules(content: bytes | None, rules: Mapping[str, Mapping[str, Any]], dialect: str) -> bytes:
    """They go at the end, so that all else stays as people left it."""
    start = f"{_HEADER}dialect: {dialect}\ntables:".encode() if content is None else content.rstrip()
    newline = "\r\n" if b"\r\n" in start else "\n"
    lines = (line for key, rule in rules.items() for line in _lines(key, rule))
    result = start + ("".join(f"{newline}  {line}" for line in lines) + newline).encode()
    # Reading it back also keeps a file from being written that no command would accept.
    if not rules.keys() <= {rule.key for rule in read_adopted(result)["tables"]}:
        raise SettingsError(f"{ADOPTED_FILE} must end with its tables, indented by two spaces, for adopt to add more.")
    return result


def _lines(key: str, rule: Mapping[str, Any]) -> list[str]:
    """Writes a table's rule, with a line for each column."""
    own = [line for name, value in rule.items() if name != "columns" for line in _entry(name, value)]
    columns = [line for name, value in rule.get("columns", {}).items() for line in _entry(name, value)]
    if not columns and len(own) == 1:
        return _entry(key, rule)
    if columns:
        own += ["columns:", *_indented(columns)]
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
    style = '"' if isinstance(value, str) and not value.isprintable() else None
    text = yaml.safe_dump([value], default_flow_style=True, default_style=style, width=1 << 30, allow_unicode=True)
    return text.strip()[1:-1]
