"""A project's files, parsed when they are needed, and what each one includes."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import translate

from lookgen.analysis.node import Node
from lookgen.analysis.parser import parse
from lookgen.findings import Finding, Severity
from lookgen.lookml.outline import LookmlSyntaxError
from lookgen.lookml.record import ViewRecord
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
        generated: Mapping[str, ViewRecord],
        *,
        parse_generated: bool,
        earlier: "Sources | None" = None,
    ) -> None:
        self.files, self.generated, self._parse_generated = files, generated, parse_generated
        self.constants: dict[str, str] = {}
        self.cache: dict[tuple[str, str], Parsed] = {}
        for node in self.nodes(_MANIFEST) if _MANIFEST in files else ():
            if node.key == "constant":  # on one line, so that those that follow keep their numbers
                self.constants[node.value] = re.sub(
                    r'\\(["\\])', r"\1", re.sub(r"(?m)^\s*--.*|\n", " ", node.get("value"))
                )
        if earlier and earlier.constants == self.constants:
            self.cache = earlier.cache
        people = sorted(files.keys() - generated.keys())
        self.dashboards = [path for path in people if is_dashboard(path, files[path])]
        self.handwritten = sorted(set(people).difference(self.dashboards))
        self.generated_views: defaultdict[str, list[str]] = defaultdict(list)
        for path, record in generated.items():
            self.generated_views[record.view].append(path)
        self._from_records: dict[str, Sequence[Node]] = {}
        self._includes: dict[str, Includes] = {}
        self._matches: dict[str, tuple[list[str], frozenset[str]]] = {}

    def nodes(self, path: str) -> Sequence[Node]:
        if path in self.generated and not self._parse_generated:
            if path not in self._from_records:
                self._from_records[path] = [_view_from(self.generated[path], path)]
            return self._from_records[path]
        parsed = self._parsed(path)
        return () if isinstance(parsed, Finding) else parsed

    def fault(self, path: str) -> Finding | None:
        parsed = self._parsed(path)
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


def _view_from(record: ViewRecord, path: str) -> Node:
    def block(key: str, name: str, *parameters: Node) -> Node:
        is_key = [Node("primary_key", "yes", path, 0)] if name == record.key_field else []
        return Node(key, name, path, 0, children=[Node("sql", "", path, 0), *parameters, *is_key])

    fields = [block("dimension", name) for name in record.dimensions]
    fields += [block("measure", name) for name in record.all_measures]
    for column in record.columns:
        plain, frames = list(column.dimensions), []
        if column.kind.is_time:
            plain = [name for name in plain if name not in column.group_fields]
            frames = [Node("", name.removeprefix(f"{column.name}_"), path, 0) for name in column.group_fields]
        if frames:
            time = Node("type", "time", path, 0), Node("timeframes", "", path, 0, items=frames)
            fields.append(block("dimension_group", column.name, *time))
        fields += [block("dimension", name) for name in plain]
    table = Node("sql_table_name", record.sql_table_name, path, 0)
    return Node("view", record.view, path, 0, children=[table, *fields])
