"""Finds the files that each `include` names."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import translate

from lookgen.analysis.resolve.sources import IMPORTED, MANIFESTS, Sources, root_of
from lookgen.lookml.tree import Node

_NOT_LOOKML = re.compile(r"\.(?:md|json|topojson|geojson|js|ya?ml|txt|sql|csv)$")


@dataclass
class Included:
    in_order: list[str] = field(default_factory=list)
    # The plain files. A set is shared by all that use one pattern, since a wildcard may match thousands.
    plain: list[frozenset[str]] = field(default_factory=list)
    missing: list[Node] = field(default_factory=list)
    out_of_sight: list[Node] = field(default_factory=list)  # of projects that are not here


class Includes:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._roots = {root_of(path) for path in sources.files}
        self._by_file: dict[str, Included] = {}
        self._by_pattern: dict[str, tuple[list[str], frozenset[str]]] = {}

    def of(self, path: str) -> Included:
        if path not in self._by_file:
            found = self._by_file[path] = Included()
            for node in () if path in self._sources.plain else self._sources.nodes(path):
                if node.key == "include":
                    self._follow(node, found)
        return self._by_file[path]

    def matched_by(self, include: Node) -> set[str]:
        self._follow(include, found := Included())
        return set(found.in_order).union(*found.plain)

    def named_in(self, path: str) -> set[str]:
        """Gives the files that a file includes by their names, and not through a wildcard."""
        nodes = () if path in self._sources.plain else self._sources.nodes(path)
        exact = (node for node in nodes if node.key == "include" and "*" not in node.value)
        return {each for node in exact for each in self.matched_by(node)}

    def _follow(self, node: Node, found: Included) -> None:
        pattern, root = node.value.strip(), root_of(node.path)
        own_name = next(
            (each.value for each in self._sources.nodes(root + MANIFESTS[0]) if each.key == "project_name"), ""
        )
        if pattern.startswith("//"):
            project, _, rest = pattern[2:].partition("/")
            pattern, root = f"/{rest}", root if project == own_name else f"{IMPORTED}{project}/"
        if root not in self._roots or "@{" in pattern:
            found.out_of_sight.append(node)
            return
        folder = posixpath.dirname(node.path.removeprefix(root))
        pattern = posixpath.normpath(posixpath.join("/", folder, pattern)).lstrip("/")
        in_order, plain = self._matches(root, pattern)
        if not (in_order or plain):  # a path may start with the project's own name
            in_order, plain = self._matches(root, pattern.removeprefix(f"{own_name}/"))
        found.in_order += in_order
        found.plain += [plain] if plain else []
        if not (in_order or plain or "*" in pattern or _NOT_LOOKML.search(pattern)):
            found.missing.append(node)

    def _matches(self, root: str, pattern: str) -> tuple[list[str], frozenset[str]]:
        key = root + pattern
        if key not in self._by_pattern:
            paths = sorted(path for path in self._matching(key) if root_of(path) == root)
            plain = frozenset(path for path in paths if path in self._sources.plain)
            self._by_pattern[key] = [path for path in paths if path not in plain], plain
        return self._by_pattern[key]

    def _matching(self, pattern: str) -> Iterator[str]:
        files = self._sources.files
        if "*" not in pattern:
            return (path for path in (pattern, f"{pattern}.lkml", f"{pattern}.lookml") if path in files)
        globs = re.sub(r"(?<![^/])\*\*+(?=[^/*])", "**/*", pattern).split("/")
        endings = "|".join(translate(_escape_glob(globs[-1]) + ending) for ending in ("", ".lkml", ".lookml"))
        steps = [None if glob == "**" else re.compile(translate(_escape_glob(glob))) for glob in globs[:-1]]
        steps += [None] * (globs[-1] == "**") + [name := re.compile(endings)]
        folder = pattern.partition("*")[0]
        named = (path for path in files if path.startswith(folder) and name.match(path, path.rfind("/") + 1))
        return (path for path in named if _fits(steps, path.split("/")))


def _escape_glob(glob: str) -> str:
    """Escapes `?` and `[` in a glob, since only `*` is a wildcard in an include."""
    return re.sub(r"[?[]", r"[\g<0>]", glob)


def _fits(steps: list[re.Pattern[str] | None], parts: list[str]) -> bool:
    """Whether a path's parts match a pattern for each, where None spans any number of folders.

    One regular expression for the whole path could backtrack for ever.
    """
    reached = {0}
    for step in steps:
        if step is None:
            reached = set(range(min(reached, default=len(parts)), len(parts)))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and step.match(parts[at])}
    return len(parts) in reached
