"""Notices changes that only put one name in place of another, so that a rename can be told once.

It decides nothing: each of those changes is held all the same.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lookgen.result.changes import Change, ChangeKind

_REPOINTING = (ChangeKind.REPOINTED, ChangeKind.SQL_CHANGED, ChangeKind.KEY_CHANGED, ChangeKind.PARAMETER_CHANGED)
_TOKEN = re.compile(r"""'(?:[^']|'')*'|\w+|[^\s"`]""")
_NAME = re.compile(r"[^\W\d]\w*")

_Pair = tuple[str, str]


def with_renamings_marked(changes: Sequence[Change]) -> list[Change]:
    """Gives a `renaming` to each change whose every new name also stands for the same old one in another change."""
    pairs = [_pairs_in(each.before or "", each.after or "") if each.kind in _REPOINTING else set() for each in changes]
    for lost, gained in _rekeyed(changes):
        pairs[lost] = pairs[gained] = _pairs_in(changes[lost].parameter, changes[gained].parameter)
    counts = Counter(stem for own in pairs for stem in set(map(_stem, own)))
    by_old = {old: (old, new) for own in pairs for old, new in own}
    for place, change in enumerate(changes):
        if change.kind is ChangeKind.VIEW_REMOVED and (pair := by_old.get(change.view.lower())):
            pairs[place] = {pair}
            counts[_stem(pair)] += 1
    shortest = {_stem(pair): pair for pair in sorted(set().union(*pairs), key=lambda pair: (-len(pair[0]), pair))}

    def marked(change: Change, stems: set[_Pair]) -> Change:
        if not stems or any(counts[stem] < 2 for stem in stems):
            return change
        return replace(change, renaming=", ".join(sorted(" to ".join(shortest[stem]) for stem in stems)))

    return [marked(change, set(map(_stem, own))) for change, own in zip(changes, pairs, strict=True)]


def _rekeyed(changes: Sequence[Change]) -> Iterator[tuple[int, int]]:
    """Pairs the places of two changes that take a value from one key to another, as with a tile's filter."""
    own = [(place, each) for place, each in enumerate(changes) if each.kind in _REPOINTING and "." in each.parameter]
    gained = {(each.place, each.after): place for place, each in own if each.before is None}
    lost = ((place, (each.place, each.before)) for place, each in own if each.after is None)
    return ((place, gained[value]) for place, value in lost if value in gained)


def _pairs_in(before: str, after: str) -> set[_Pair]:
    """Gives each name with the one in its place. It gives none if the texts also differ in any other way."""
    old, new = (_TOKEN.findall(text.lower().replace(", as ", " as "))[::-1] for text in (before, after))
    pairs = set()
    while old and new:
        was, now = old.pop(), new.pop()
        if was == now:
            continue
        if not (_NAME.fullmatch(was) and _NAME.fullmatch(now)):
            return set()
        pairs.add((was, now))
        for tokens, alias, other in ((new, was, old), (old, now, new)):  # as where `amt` becomes `amount AS amt`
            if tokens[-2:] == [alias, "as"] != other[-2:]:
                del tokens[-2:]
    return set() if old or new else pairs


def _stem(pair: _Pair) -> _Pair:
    """Leaves out the words that both names start or end with, so that `sum_amt` goes with `amt`."""
    old, new = (name.split("_") for name in pair)
    for end in (0, -1):
        while old and new and old[end] == new[end]:
            del old[end], new[end]
    return "_".join(old), "_".join(new)
