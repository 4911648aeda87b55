"""Parses a type as a warehouse prints it, to any depth."""

import re
from collections.abc import Mapping
from dataclasses import replace

from msgspec import Struct

from lookgen.catalog import Kind, Type
from lookgen.plumbing.text import one_line

MAX_DEPTH = 128

_UNKNOWN = Type(Kind.OTHER, known=False)  # unless the dialect says how to select such a value
_QUOTED = r"""`(?:[^`]|``)*`|"(?:[^"]|"")*"|'(?:[^']|'')*'"""
_OPENING = re.compile(r"\s*(array|struct|row|object|map|union|range)\s*([<(])", re.IGNORECASE)
_SCALAR = re.compile(rf"(?>(?:{_QUOTED}|\((?>(?:{_QUOTED}|[^()'])*)\)|[^,<>()\[])*)")
_DETAIL = re.compile(r"\(.*\)|\s(?:collate|not null|comment)\b.*", re.DOTALL)
_ARRAY_SUFFIX = re.compile(r"\[\d*\]")
_QUOTED_NAME = re.compile(rf"\s*({_QUOTED})\s*:?")
# Spark prints names unquoted, whatever they hold, so a name ends only at a colon that a type follows.
NAME_BEFORE_COLON = re.compile(r"\s*(.*?):(?=\s*\w+(?:[,<>(]| \w[\w ]*[,>']))", re.DOTALL)
_NAME_BEFORE_SPACE = re.compile(r"\s*([^\s,]+)\s")
_CUT_SHORT = re.compile(r"\s*\.\.\. \d+ more fields?")


class TypeParser(Struct):
    """Parses one warehouse's types. `types` maps lower-case names, and `struct`, `array` and `unknown`, to each."""

    types: Mapping[str, Type]
    bare_name: re.Pattern[str] = _NAME_BEFORE_SPACE  # of a field, with what parts it from its type
    _cache: dict[str, Type] = {}

    def __call__(self, text: str) -> Type:
        return self._cache.get(text) or self._cache.setdefault(text, self._parse(text))

    def _parse(self, text: str) -> Type:
        try:
            parsed, end = self._type(text, 0, 0)
        except RecursionError:
            parsed = Type(Kind.OTHER, is_too_deep=True)
        except ValueError:
            opening = _OPENING.match(text)
            parsed = replace(self._named(opening[1].lower() if opening else ""), truncated=True)
        else:
            if text[end:].strip():
                parsed = replace(parsed, truncated=True)
        return replace(parsed, text=one_line(text))

    def _named(self, name: str) -> Type:
        return self.types.get(name) or self.types.get(name.split(" ")[0]) or self.types.get("unknown", _UNKNOWN)

    def _type(self, text: str, start: int, depth: int) -> tuple[Type, int]:
        if opening := _OPENING.match(text, start):
            parsed, end = self._container(text, opening, depth)
            end = _scalar_end(text, end)  # NOT NULL, or a comment
        else:
            end = _scalar_end(text, start)
            parsed = self._named(one_line(_DETAIL.sub(" ", text[start:end].lower())))
        parsed = replace(parsed, text=one_line(text[start:end]))
        while suffix := _ARRAY_SUFFIX.match(text, end):
            depth, end = _deeper(depth), suffix.end()
            parsed = replace(self._named("array"), element=parsed, text=one_line(text[start:end]))
        return parsed, end

    def _container(self, text: str, opening: re.Match[str], depth: int) -> tuple[Type, int]:
        container, closing = opening[1].lower(), ">" if opening[2] == "<" else ")"
        members: list[tuple[str, Type]] = []
        position, truncated = opening.end(), False
        while not text.startswith(closing, position):
            if cut := _CUT_SHORT.match(text, position):
                position, truncated = cut.end(), True
                continue
            name, position = (
                self._name(text, position) if container in ("struct", "row", "object", "union") else ("", position)
            )
            member, position = self._type(text, position, _deeper(depth))
            members.append((name, member))
            truncated |= member.truncated
            if text.startswith(",", position):
                position += 1
            elif not text.startswith(closing, position):
                raise ValueError(text)
        parsed = replace(self._named(container), truncated=truncated)
        if parsed.kind is Kind.STRUCT:
            parsed = replace(parsed, fields=tuple(members))
        elif parsed.kind is Kind.ARRAY and members:
            parsed = replace(parsed, element=members[0][1])
        return parsed, position + 1

    def _name(self, text: str, start: int) -> tuple[str, int]:
        if quoted := _QUOTED_NAME.match(text, start):
            mark = quoted[1][0]
            return quoted[1][1:-1].replace(mark * 2, mark), quoted.end()
        bare = self.bare_name.match(text, start)
        if not bare:
            raise ValueError(text)
        return bare[1], bare.end()


def _scalar_end(text: str, start: int) -> int:
    match = _SCALAR.match(text, start)
    return match.end() if match else start


def _deeper(depth: int) -> int:
    if depth >= MAX_DEPTH:
        raise RecursionError
    return depth + 1


def type_table(*groups: tuple[Type, str]) -> dict[str, Type]:
    """Maps names to types. Each group is a type, and the comma-separated names that mean it."""
    return {name.strip(): meaning for meaning, names in groups for name in names.split(",")}
