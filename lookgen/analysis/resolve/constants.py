"""Works out a manifest's constants, and fills them in."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from lookgen.lookml.escape import unescaped
from lookgen.lookml.tree import Form, Node

_USE = re.compile(r"@\{(\w+)\}")
_DEEPEST = 10
_LONGEST = 1 << 20


def constants_of(project: str, manifests: Mapping[str, Sequence[Node]]) -> dict[str, str]:
    """Gives a project's constants, each as it would stand between quotes.

    `manifests` are by imported project, with the importing project's own under "". An override is written in the
    importer's constants, and where several projects give one, that of the nearest to the top counts.
    """
    found: dict[str, dict[str, str]] = {}
    given: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for name in _importers_first(manifests):
        found[name] = _resolved(manifests.get(name, ()), given[name])
        for imported, dependency in _dependencies(manifests.get(name, ())):
            for each in dependency.each("override_constant"):
                given[imported].setdefault(each.value, filled(each.get("value"), found[name]))
    return found.get(project, {})


def _importers_first(manifests: Mapping[str, Sequence[Node]]) -> list[str]:
    """Orders the projects so that each follows all that import it, unless they import each other."""
    finished: list[str] = []
    seen: set[str] = set()

    def visit(name: str) -> None:
        if name not in seen:
            seen.add(name)
            for imported, _ in _dependencies(manifests.get(name, ())):
                visit(imported)
            finished.append(name)

    visit("")
    return [*reversed(finished), *sorted(manifests.keys() - seen)]


def _dependencies(manifest: Iterable[Node]) -> list[tuple[str, Node]]:
    return [(node.value or node.get("project"), node) for node in manifest if node.key.endswith("_dependency")]


def _resolved(manifest: Iterable[Node], overrides: Mapping[str, str]) -> dict[str, str]:
    """Fills in the constants that a manifest's constants use. The overrides are final."""
    constants = {node.value: node.get("value") for node in manifest if node.key == "constant"} | dict(overrides)
    for _ in range(_DEEPEST):
        constants = {name: filled(value, constants) for name, value in constants.items()} | dict(overrides)
    return constants


def filled(text: str, constants: Mapping[str, str], *, is_quoted: bool = True) -> str:
    """Replaces each `@{name}` in a text with that constant's value.

    A constant that is not known stays as it is, and so does one that would make the text absurdly long.
    """
    room = _LONGEST

    def value(use: re.Match[str]) -> str:
        nonlocal room
        known = constants.get(use[1], use[0])
        room -= len(known)
        return use[0] if room < 0 else known if is_quoted else unescaped(known)

    return _USE.sub(value, text) if "@{" in text else text


def uses_constants(text: str) -> bool:
    return "@" in text and "@{" in text  # one character is sought far faster than two


def constants_in(text: str) -> list[tuple[str, int]]:
    return [(use[1], use.start()) for use in _USE.finditer(text)]


def with_constants(nodes: Sequence[Node], constants: Mapping[str, str]) -> list[Node]:
    return [
        replace(
            node,
            value=filled(node.value, constants, is_quoted=node.form is not Form.RAW),
            children=node.children and with_constants(node.children, constants),
            items=node.items and with_constants(node.items, constants),
        )
        for node in nodes
    ]
