"""Turns a value as it was typed into the value that was meant.

Each reader takes the value and where it stands, for the error.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

from lookgen.errors import SettingsError, noting
from lookgen.plumbing.text import suggestion

Reader = Callable[[Any, str], Any]

_YES_NO = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def refuse(where: str, expected: str) -> NoReturn:
    raise SettingsError(f"{where} must be {expected}.")


def text(value: object, where: str) -> str:
    if isinstance(value, os.PathLike):
        return str(value)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        refuse(where, "one piece of text; in YAML, put it in quotes if it starts with { or [")
    return str(value)


def trimmed(value: object, where: str) -> str:
    return text(value, where).strip() or refuse(where, "given a value")


def path(value: object, where: str) -> str:
    return os.path.expanduser(trimmed(value, where))  # noqa: PTH111 - Path's own raises for an unknown user


def yes_no(value: object, where: str) -> bool:
    answer = _YES_NO.get(str(value).strip().lower()) if isinstance(value, bool | str) else None
    return refuse(where, "true or false") if answer is None else answer


def texts(value: object, where: str) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(text(item, f"{where}: each item") for item in items)


def names(value: object, where: str) -> tuple[str, ...]:
    """Reads a list of names, which may also be written `a, b`."""
    parts = (part.strip() for item in texts(value, where) for part in item.split(","))
    return tuple(dict.fromkeys(part for part in parts if part))


def mapping(value: object, where: str) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        refuse(where, "a set of `key: value` entries")
    return {str(key): item for key, item in value.items()}


def lookml_name(value: object, where: str) -> str:
    name = trimmed(value, where)
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,119}", name):
        refuse(where, f'lower-case letters, digits and _, starting with a letter, which "{name}" is not')
    return name


def one_of(*choices: str) -> Reader:
    def read(value: object, where: str) -> str:
        choice = trimmed(value, where).lower()
        if choice not in choices:
            hint = suggestion(choice, choices) or f" The choices are {', '.join(choices)}."
            raise SettingsError(f'{where} cannot be "{choice}".{hint}')
        return choice

    return read


def some_of(*choices: str) -> Reader:
    def read(value: object, where: str) -> tuple[str, ...]:
        return tuple(one_of(*choices)(name, where) for name in names(value, where))

    return read


def whole_number(most: int) -> Reader:
    def read(value: object, where: str) -> int:
        digits = trimmed(value, where)
        is_valid = digits.isascii() and digits.isdigit() and len(digits) < 9 and 1 <= int(digits) <= most
        return int(digits) if is_valid else refuse(where, f"a whole number from 1 to {most}")

    return read


def entries(required: Mapping[str, Reader], **optional: Reader) -> Reader:
    def read(value: object, where: str) -> dict[str, Any]:
        found = read_entries(value, where, {**required, **optional})
        return found if all(found.get(key) for key in required) else refuse(where, f"given {' and '.join(required)}")

    return read


def named(reader: Reader) -> Reader:
    def read(value: object, where: str) -> dict[str, Any]:
        given = mapping(value, where).items()
        return {lookml_name(name, f"{where}: a name"): reader(item, f"{where}: {name}") for name, item in given}

    return read


def read_entries(value: object, where: str, readers: Mapping[str, Reader]) -> dict[str, Any]:
    """Reads each entry of a mapping with the reader for its key. An empty entry counts as absent."""
    given = mapping(value, where)
    _refuse_unknown(given, where, readers)
    prefix = f"{where}: " if where else ""
    read = {key: readers[key](item, prefix + key) for key, item in given.items() if item is not None}
    return {key: item for key, item in read.items() if item is not None}


def read_each(
    given: Mapping[str, Any], where: str, readers: Mapping[str, Reader], faults: list[SettingsError] | None
) -> dict[str, Any]:
    """Reads the entries of a mapping one by one. Given `faults`, an entry that is wrong is noted there and left out."""
    read: dict[str, Any] = {}
    for key, item in given.items():
        with noting(faults):
            read |= read_entries({key: item}, where, readers)
    return read


def _refuse_unknown(keys: Iterable[str], where: str, known: Mapping[str, Reader]) -> None:
    for key in keys:
        if key not in known:
            # `warehouse:postgresql://me:secret@...` with no space is one key; show only its start.
            word = re.split(r"[:=]", key)[0]
            place = f" in {where}" if where else ""
            raise SettingsError(f'unknown setting "{word}"{place}.{suggestion(word, known)}')
