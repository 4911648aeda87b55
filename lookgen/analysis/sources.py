"""A project's files, parsed when they are needed, and what each one includes."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import translate

from lookgen.analysis.node import Node
from lookgen.analysis.parser import parse
from lookgen.analysis.recorded import nodes_from
from lookgen.findings import Finding, Severity
from lookgen.lookml.escape import unescaped
from lookgen.lookml.outline import LookmlSyntaxError
from lookgen.lookml.record import ExploreRecord, Record, ViewRecord
from lookgen.project.files import MAX_CHARACTERS

Parsed = Sequence[Node] | Finding
_MANIFEST = "manifest.lkml"
_NOT_LOOKML = re.compile(r"\.(?:md|json|topojson|geojson|js|ya?ml|txt|sql|csv)$")


@dataclass
class Includes:
    handwritten: list[str] = field(default_factory=list)
    # Sets, shared between the files that use one pattern, since a wildcard may match thousands.
    generated: list[frozenset[str]] = field(default_factory=list)
    missing: list[Node] = field(default_factory=list)
    unknowable: bool = False  # another project's files


def error_at(node: Node, code: str, message: str, fix: str = "", line: int | None = None) -> Finding:
    return Finding(code, message, fix, node.path, line or node.line or None, Severity.ERROR)


def syntax_error(path: str, error: LookmlSyntaxError) -> Finding:
    return Finding("syntax-error", str(error), "", path, error.line, Severity.ERROR)


def is_dashboard(path: str, text: str) -> bool:
    return path.endswith((".lookml", ".dashboard.lkml")) and not re.match(r"(?:\s|#.*)*+\w+:", text)


class Sources:
    """A generated view is read from its record, with no parse, unless `parse_generated`.

    `earlier` is the same project before a change; files that are the same are not parsed again.
    """

    def __init__(
        self,
        files: Mapping[str, str],
        records: Mapping[str, Record],
        *,
        parse_generated: bool,
        earlier: "Sources | None" = None,
    ) -> None:
        self.files, self.records, self.parse_generated = files, records, parse_generated
        self.generated = generated = {path: each for path, each in records.items() if isinstance(each, ViewRecord)}
        self.constants: dict[str, str] = {}
        self.cache: dict[tuple[str, str], Parsed] = {}
        for node in self.nodes(_MANIFEST) if _MANIFEST in files else ():
            if node.key == "constant":  # on one line, so that those that follow keep their numbers
                self.constants[node.value] = unescaped(re.sub(r"(?m)^\s*--.*|\n", " ", node.get("value")))
        if earlier and earlier.constants == self.constants:
            self.cache = earlier.cache
        people = sorted(files.keys() - generated.keys())
        self.dashboards = [path for path in people if is_dashboard(path, files[path])]
        # With the generated explores, since they include files and are refined like any other.
        self.handwritten = sorted(set(people).difference(self.dashboards))
        self.generated_views: defaultdict[str, list[str]] = defaultdict(list)
        for path, record in generated.items():
            for view in record.all_views:
                self.generated_views[view.view].append(path)
        self._from_records: dict[str, Sequence[Node]] = {}
        self._includes: dict[str, Includes] = {}
        self._matches: dict[str, tuple[list[str], frozenset[str]]] = {}

    def nodes(self, path: str) -> Sequence[Node]:
        if path in self.records and not self.parse_generated:
            if path not in self._from_records:
                self._from_records[path] = nodes_from(self.records[path], path)
            return self._from_records[path]
        parsed = self._parsed(path)
        return () if isinstance(parsed, Finding) else parsed

    def record_of(self, view: Node) -> ViewRecord | None:
        record = self.generated.get(view.path)
        return next((each for each in record.all_views if each.view == view.value), None) if record else None

    def fault(self, path: str) -> Finding | None:
        parsed = self._parsed(path) if self.parse_generated or path not in self.records else ()
        return parsed if isinstance(parsed, Finding) else None

    def _parsed(self, path: str) -> Parsed:
        key = path, self.files[path]
        if key not in self.cache:
            try:
                self.cache[key] = too_large(*key) or parse(self.files[path], path, self.constants)
            except LookmlSyntaxError as error:
                self.cache[key] = syntax_error(path, error)
        return self.cache[key]

    def includes(self, path: str) -> Includes:
        if path not in self._includes:
            found = self._includes[path] = Includes()
            if isinstance(record := self.records.get(path), ExploreRecord) and not self.parse_generated:
                views = [record.view, *(join.view for join in record.joins.values())]
                found.generated.append(frozenset(each for view in views for each in self.generated_views.get(view, ())))
            for node in self.nodes(path):
                if node.key == "include":
                    self._include(node, found)
        return self._includes[path]

    def _include(self, node: Node, found: Includes) -> None:
        pattern = node.value.strip()
        if pattern.startswith("//") or "@{" in pattern:
            found.unknowable = True
            return
        pattern = posixpath.normpath(posixpath.join("/", posixpath.dirname(node.path), pattern)).lstrip("/")
        if pattern not in self._matches:
            paths = sorted(self._matching(pattern))
            generated = frozenset(path for path in paths if path in self.generated)
            self._matches[pattern] = [path for path in paths if path not in generated], generated
        handwritten, generated = self._matches[pattern]
        found.handwritten += handwritten
        found.generated += [generated] if generated else []
        if not (handwritten or generated or "*" in pattern or _NOT_LOOKML.search(pattern)):
            found.missing.append(node)

    def _matching(self, pattern: str) -> Iterator[str]:
        if "*" not in pattern:
            return (path for path in (pattern, f"{pattern}.lkml", f"{pattern}.lookml") if path in self.files)
        globs = re.sub(r"(?<![^/])\*\*+(?=[^/*])", "**/*", pattern).split("/")
        endings = "|".join(translate(_escape_glob(globs[-1]) + ending) for ending in ("", ".lkml", ".lookml"))
        steps = [None if glob == "**" else re.compile(translate(_escape_glob(glob))) for glob in globs[:-1]]
        steps += [None] * (globs[-1] == "**") + [re.compile(endings)]
        folder = pattern.partition("*")[0]
        return (path for path in self.files if path.startswith(folder) and _fits(steps, path.split("/")))


def _escape_glob(glob: str) -> str:
    """Only `*` is a wildcard in an include."""
    return re.sub(r"[?[]", r"[\g<0>]", glob)


def _fits(steps: list[re.Pattern[str] | None], parts: list[str]) -> bool:
    """Folder by folder, where None spans any depth. One expression for it all could backtrack for ever."""
    reached = {0}
    for step in steps:
        if step is None:
            reached = set(range(min(reached, default=len(parts)), len(parts)))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and step.match(parts[at])}
    return len(parts) in reached


def too_large(path: str, text: str) -> Finding | None:
    if len(text) <= MAX_CHARACTERS:
        return None
    message = f"it has more than {MAX_CHARACTERS:,} characters, so it is not read"
    return Finding("file-too-large", message, "Split it.", path, severity=Severity.ERROR)
