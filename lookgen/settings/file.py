"""Reads lookgen.yml."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.constructor import SafeConstructor
from yaml.resolver import Resolver

from lookgen.errors import SettingsError, noting
from lookgen.settings import values
from lookgen.settings.document import check_document, look_alike_in, named
from lookgen.settings.model import READERS, SECRET_VARIABLES


class _TextLoader(Composer, SafeConstructor, Resolver):
    """A YAML loader that leaves every value as typed, so that a column called `on` or a format `0.00` survives."""

    def __init__(self, parser: Any) -> None:
        # Only events are taken from the parser, since deep nesting can crash the composer that is written in C.
        self.check_event, self.peek_event, self.get_event = parser.check_event, parser.peek_event, parser.get_event
        for base in (Composer, SafeConstructor, Resolver):
            base.__init__(self)

    def construct_document(self, node: yaml.Node) -> Any:
        check_document(node)
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value == "<<":
                continue
            if key.value in seen:
                problem = f'"{key.value}" is given twice, and the first would be lost; join the two'
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
            key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


for _tag in ("bool", "int", "float", "timestamp", "value"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def plain_values(source: bytes) -> Any:
    """Reads YAML, with every scalar as text.

    libyaml is several times as fast, but takes a little less, and its errors say less.
    """
    try:
        return _TextLoader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)(source)).get_single_data()
    except yaml.YAMLError:
        return _TextLoader(yaml.SafeLoader(source)).get_single_data()


def read_file(path: Path, shown_as: str, faults: list[SettingsError] | None = None) -> dict[str, Any]:
    try:
        return read_text(path.read_bytes(), shown_as, faults)
    except OSError as error:
        raise SettingsError(f"cannot read {shown_as}: {error.strerror}.") from None


def entries_as_written(source: bytes, shown_as: str) -> dict[str, Any]:
    """Gives the file's keys and values, without finding out what they mean."""
    try:
        entries = values.mapping(plain_values(source), shown_as)
        if "connect_args" in entries:  # drivers want real numbers and booleans
            entries["connect_args"] = yaml.safe_load(source)["connect_args"]
    except yaml.MarkedYAMLError as error:
        raise SettingsError(_explain(error, shown_as)) from None
    except yaml.reader.ReaderError as error:
        if error.encoding == "unicode" and error.character:  # it is decoded; a NUL more likely means UTF-16
            raise SettingsError(f"{shown_as} has a {named(chr(error.character))}. Remove it.") from None
        raise SettingsError(f"{shown_as} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError:
        raise SettingsError(f"{shown_as}: a value in connect_args looks like a date. Put it in quotes.") from None
    except RecursionError:
        raise SettingsError(f"{shown_as} is nested too deeply to be lookgen's settings.") from None
    return entries


def read_text(source: bytes, shown_as: str, faults: list[SettingsError] | None = None) -> dict[str, Any]:
    entries = entries_as_written(source, shown_as)
    for key, variable in SECRET_VARIABLES.items():
        if key in entries:
            del entries[key]
            with noting(faults):
                raise SettingsError(f"{shown_as} must not hold {key}. Remove it, and set {variable} instead.")
    return values.read_each(entries, shown_as, READERS, faults)


def _explain(error: yaml.MarkedYAMLError, shown_as: str) -> str:
    # PyYAML's own message quotes the line, which may hold a password.
    line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
    fault = f"{error.context} {error.problem}"
    hint = ""
    if "another document" in fault:
        return f"{shown_as}{line}: a second document starts here. Remove the line with ---."
    if r"'\t'" in fault:
        hint = " Indent with spaces, not tabs."
    elif re.search("alias|cannot start any token|unhashable|found '<scalar>'", fault):
        hint = " Put a value in quotes if it starts with *, {, @ or `."
    return f"{shown_as}{line}: {error.problem}.{hint}{_look_alike_near(error)}"


def _look_alike_near(error: yaml.MarkedYAMLError) -> str:
    """Gives a sentence, with a leading space, about a look-alike character at an error, or nothing.

    The line before counts too, since YAML often notices only on the next one.
    """
    mark = error.problem_mark
    if not (isinstance(error, yaml.scanner.ScannerError | yaml.parser.ParserError) and mark and mark.buffer):
        return ""
    lines = enumerate(mark.buffer.splitlines()[: mark.line + 1], 1)
    written = [(number, text) for number, text in lines if text.strip(" ")[:1] not in ("", "#")]
    return next((f" On line {number}, {found}." for number, text in written[-2:] if (found := look_alike_in(text))), "")
