"""Spells any name as a LookML name."""

import re
from functools import lru_cache
from hashlib import sha256

MAX_LENGTH = 120  # leaves room in a file name, which is 255 bytes at most

_LEGAL = re.compile(r"[a-z][a-z0-9_]*")
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s\b)[a-z])")
_SIGNS = {"%": " percent ", "#": " number ", "&": " and ", "'": ""}
_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)  # Windows cannot check out a path with one
_RESERVED_FOLDERS = ("node_modules", "imported_projects")  # no tool looks into the first, and the second is Looker's


def lookml_name(source: str, noun: str) -> str:
    """Spells any name as a LookML name. `noun` goes in front of one that would not start with a letter."""
    name = source.lower()
    is_plain = source.isidentifier() and source.isascii() and (source == name or source.isupper())
    if is_plain and name[0] != "_" != name[-1] and len(name) <= MAX_LENGTH:  # as nearly every name is
        return name
    return _respelled(source, noun)


def transliterated(text: str) -> str:
    """Writes a text in ASCII, with words for the signs that carry meaning in a name."""
    from anyascii import anyascii

    text = anyascii(text)
    for sign, word in _SIGNS.items():
        text = text.replace(sign, word)
    return text


@lru_cache(maxsize=1 << 14)
def _respelled(source: str, noun: str) -> str:
    name = source
    if not _LEGAL.fullmatch(name):
        words = _WORD_BREAK.sub("_", transliterated(source)).lower()
        name = re.sub(r"_*[^a-z0-9_]+_*", "_", words).strip("_") or short_hash(source)
        if not _LEGAL.fullmatch(name):
            name = f"{noun}_{name}"
    return shortened(name, MAX_LENGTH, source)


def shortened(name: str, limit: int, source: str = "") -> str:
    limit = min(limit, MAX_LENGTH)
    return name if len(name) <= limit else f"{name[: limit - 7]}_{short_hash(source or name)}"


def short_hash(source: str, length: int = 6) -> str:
    return sha256(source.encode(errors="backslashreplace")).hexdigest()[:length]


def hashed(name: str, source: str) -> list[str]:
    """Gives two names of last resort, with a hash. The second is for when another name is spelled like the first."""
    return [f"{name}_{short_hash(source, length)}" for length in (6, 24)]


def title(source: str) -> str:
    """Makes a label from a source name. One in another script, or with a space, stays as it is."""
    if not source.isascii() or " " in source:
        return source
    return " ".join(word.capitalize() for word in _WORD_BREAK.sub("_", source).split("_") if word) or source


def needs_label(source: str) -> bool:
    """Whether the label that Looker would make from the name loses too much."""
    return not (source.isascii() and (source[:1].isalpha() or re.match(r"[\W_]*[A-Za-z]", source)))


def folder_name(schema: str) -> str:
    name = lookml_name(schema, "schema")
    return f"{name}_" if _DEVICE.fullmatch(name) or name in _RESERVED_FOLDERS else name


def file_stem(view: str) -> str:
    """Names a view's file so that Windows takes it. No view's name has a hyphen, so this is no other view's."""
    return f"{view}-table" if _DEVICE.fullmatch(view) else view


def group_name(name: str, suffixes: tuple[str, ...]) -> str:
    """Names a dimension group without its suffix, so that `created_at` is the group `created`."""
    for suffix in suffixes:
        if name.endswith(suffix):
            stem = name.removesuffix(suffix)
            return name if stem.endswith("_") else stem  # in `period__date`, that is the whole of the leaf's name
    return name
