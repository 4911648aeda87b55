"""Carries a column's protection to others by its name, since lookgen reads no rows and so cannot see a copy."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Generic, TypeVar

from lookgen.lookml.spelling import lookml_name
from lookgen.stored.ledger import digest, digests

Holder = TypeVar("Holder")

# Most tables have a column that is called no more than this, so such a name tells nothing of what a column holds.
_COMMON = frozenset(
    {
        *("id", "key", "uuid", "code", "name", "type", "kind", "status", "value", "description", "number", "count"),
        *("created", "updated", "modified", "deleted", "loaded", "at", "on", "by", "is", "date", "time", "timestamp"),
    }
)


@lru_cache(maxsize=1 << 16)
def words_of(path: str) -> tuple[str, ...]:
    """Splits a name into words, in the singular. A member has only its own: `address.city` is a city."""
    spelled = lookml_name(path.rpartition(".")[2] or path, "_")
    return tuple(_singular(word) for word in re.findall(r"[a-z]+|\d+", spelled))


@lru_cache(maxsize=1 << 16)
def word_digests(path: str) -> tuple[str, ...]:
    """Gives what the ledger keeps of a name: the digest of each word, and last, that of them all run together.

    A name made only of common words gives nothing.
    """
    words = words_of(path)
    return () if _COMMON.issuperset(words) else (*digests(words), digest("".join(words)))


def is_common(path: str) -> bool:
    return _COMMON.issuperset(words_of(path))


def telling_name(table: str, path: str) -> str:
    """Gives a column's name, with its table's in front if the name is a common one.

    A common name says something only with its table's, as `customer_name` does for `name` in `customers`.
    """
    return "_".join((*words_of(table), *words_of(path))) if is_common(path) else path


def tells_of_a_copy(path: str) -> bool:
    """Whether two tables that both have a column of this name are likely to hold the same data."""
    return not (is_common(path) or is_a_key(path))


def is_a_key(path: str) -> bool:
    """Whether a column is named like a key, which a table shares with all those that only refer to it."""
    return words_of(path)[-1:] in (("id",), ("key",), ("uuid",))


def _singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return f"{word[:-3]}y"
    return word[:-1] if word.endswith("s") and not word.endswith(("ss", "us", "is")) and len(word) > 3 else word


class Names(Generic[Holder]):
    """An index of protected names, each with the column or table that has it."""

    def __init__(self) -> None:
        self._by_word: defaultdict[str, list[tuple[frozenset[str], Holder]]] = defaultdict(list)
        self._exactly: defaultdict[str, list[Holder]] = defaultdict(list)
        self._by_run: defaultdict[str, list[Holder]] = defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self._by_word or self._exactly or self._by_run)

    def add_exactly(self, name: str, holder: Holder) -> None:
        """Adds the digest of a name that only the very same name will match."""
        self._exactly[name].append(holder)

    def add_whole(self, name: str, holder: Holder) -> None:
        """Adds the digest of a name whose words are not known.

        It matches a name that contains it with the same spelling.
        """
        self._by_run[name].append(holder)

    def add(self, words: tuple[str, ...], holder: Holder) -> None:
        """Adds a name by the digests from `word_digests`. It matches any name that has all of its words."""
        for each in {frozenset(words[:-1]), frozenset(words[-1:])} - {frozenset()}:
            self._by_word[min(each)].append((each, holder))

    def contained_in(self, path: str) -> Iterator[Holder]:
        own = _digests_within(path)
        found = (holder for word in sorted(own) for words, holder in self._by_word.get(word, ()) if words <= own)
        whole = (holder for run in _spelled_runs(path) for holder in self._by_run.get(run, ())) if self._by_run else ()
        return iter(dict.fromkeys((*found, *whole, *self._exactly.get(digest(path), ()))))


@lru_cache(maxsize=1 << 16)
def _digests_within(path: str) -> frozenset[str]:
    """Gives the digest of each word of a name, and of each few words in a row run together."""
    words = [word for part in path.split(".") for word in words_of(part)]
    return frozenset(digests(_runs_of(words, "")))


@lru_cache(maxsize=1 << 16)
def _spelled_runs(path: str) -> tuple[str, ...]:
    """Gives the digest of a name, and of each few of its words in a row, as they are spelled."""
    return digests((path, *_runs_of(lookml_name(path, "_").split("_"), "_")))


def _runs_of(words: list[str], separator: str) -> Iterator[str]:
    return (separator.join(words[at : at + length]) for at in range(len(words)) for length in range(1, 5))
