"""Finds what the rules say about each table and column."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from lookgen.errors import SettingsError
from lookgen.findings import Finding
from lookgen.selection import is_glob, path_matches
from lookgen.settings.rules import Rule
from lookgen.text import suggestion

_DECIDE_NAMES = frozenset({"name", "exclude", "timeframes"})


class Matcher:
    """Finds the rules that pick something, without trying every plain key in turn."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self._plain: defaultdict[str, list[int]] = defaultdict(list)
        self._others: list[int] = []
        self._places = {rule: index for index, rule in enumerate(rules)}
        for index, rule in enumerate(rules):
            if rule.tag is not None or is_glob(rule.key):
                self._others.append(index)
            else:
                self._plain[rule.key.lower()].append(index)

    def in_order(self, rules: Iterable[Rule]) -> list[Rule]:
        return sorted(rules, key=self._places.__getitem__)

    def __call__(self, path: Sequence[str], aliases: Iterable[str], tags: frozenset[str]) -> list[Rule]:
        """In the order written. `path` is the source name and `aliases` are generated ones."""
        if not self.rules:
            return []
        paths = [path, *((*path[:-1], alias) for alias in aliases)]
        keys = {".".join(each[start:]).lower() for each in paths for start in range(len(each))}
        found = [index for key in keys for index in self._plain.get(key, ())]
        for index in self._others:
            rule = self.rules[index]
            if rule.tag in tags if rule.tag is not None else any(path_matches(rule.key, p) for p in paths):
                found.append(index)
        return [self.rules[index] for index in sorted(found)]


def verdict(rules: Iterable[Rule]) -> dict[str, Any]:
    """Later rules win."""
    return {key: value for rule in rules for key, value in rule.says.items()}


def is_exact(rule: Rule) -> bool:
    return rule.tag is None and not is_glob(rule.key)


def unused(rule: Rule, known: Iterable[str], noun: str) -> Finding:
    return Finding(
        "rule-unused",
        f"the rule {rule.where} matches no {noun}",
        (suggestion(rule.key, known) or " Mend its key, or remove it.").strip(),
    )


def refuse_late_naming(rules: Iterable[Rule], early: Iterable[Rule], fallback: str, source: str) -> None:
    """A fallback name comes out of naming, so a rule that picks by it cannot change the naming."""
    for rule in rules:
        if rule not in early and (keys := sorted(_DECIDE_NAMES & rule.says.keys())):
            raise SettingsError(
                f"{rule.where}: {keys[0]} cannot go by the fallback name {fallback}, which it would change. "
                f'Use the source name, "{source}", as the key.'
            )
