"""A project's files, each parsed when it is first needed."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress

from lookgen.analysis.resolve.constants import constants_of, filled, uses_constants, with_constants
from lookgen.findings import Finding, Severity
from lookgen.lookml.dashboard import dashboards_among, parse_dashboards
from lookgen.lookml.language import DEFINITIONS
from lookgen.lookml.parser import LookmlSyntaxError, may_declare, may_declare_any, parse
from lookgen.lookml.tree import Node
from lookgen.plumbing.forking import on_all_cores
from lookgen.plumbing.packing import same_in_both
from lookgen.stored.record import Record, ViewRecord

MAX_CHARACTERS = 20_000_000
IMPORTED = "imported_projects/"
MANIFESTS = ("manifest.lkml", "manifest_lock.lkml")

MOST_SEARCHES = 100  # past this, parsing a file is as quick as searching it for each name
_MOST_SCANS = 30  # past this many searches of every file, an index of their words is quicker
MOST_KEPT = 50  # parsed files, each of which takes over ten times the memory of its text
_WORD = re.compile(r"\w+")
_BEYOND_PLAIN_VIEWS = (
    *("include", "explore", "extends", "test", "connection", "persist_with"),
    *DEFINITIONS,
)


def root_of(path: str) -> str:
    """Gives the folder of the imported project that a file is in, or nothing for a file of the project's own."""
    return "/".join([*path.split("/")[:2], ""]) if path.startswith(IMPORTED) else ""


class Sources:
    """A project's files, with what is known of each before and after it is parsed.

    `earlier` is the same project at another time. A file that is the same there has the very same nodes.

    `stock` are generated files that are known to be valid, to hold just the views that their records name, and to
    refer to nothing else.
    """

    def __init__(
        self,
        files: Mapping[str, str],
        records: Mapping[str, Record],
        earlier: "Sources | None" = None,
        stock: Collection[str] = (),
    ) -> None:
        self.files, self.records, self._earlier, self.stock = files, records, earlier, stock
        self.found_stock: set[str] = set()  # files that were here already, and that a run has rendered just so
        self._parsed: dict[str, Sequence[Node] | Finding] = {}
        self.legible: set[str] = set()  # known to parse, though their trees are not here
        self._views: dict[str, dict[str, list[Node]]] = {}
        self._constants: dict[str, dict[str, str]] = {}
        self._scanned = 0
        self.dashboards = dashboards_among(files)

    def nodes(self, path: str) -> Sequence[Node]:
        parsed = self._parse(path) if path in self.files else ()
        return () if isinstance(parsed, Finding) else parsed

    def views_in(self, path: str) -> Mapping[str, Sequence[Node]]:
        if path not in self._views:
            found = self._views[path] = {}
            for node in self.nodes(path):
                if node.key == "view" and node.children is not None:
                    found.setdefault(node.value, []).append(node)
        return self._views[path]

    def fault(self, path: str) -> Finding | None:
        """Gives the finding that says why a file cannot be read, or None if it can."""
        parsed = self._parse(path) if path in self.files and path not in self.legible else ()
        return parsed if isinstance(parsed, Finding) else None

    def has_fault(self, finding: Finding) -> bool:
        """Whether the finding's file cannot be read here either, for the same reason on whatever line."""
        fault = self.fault(finding.place)
        return fault is not None and fault.message == finding.message

    @property
    def is_crowded(self) -> bool:
        """Whether so much is parsed that it pays to free a file, which may then have to be parsed again."""
        return len(self._parsed) > MOST_KEPT or (self._earlier is not None and self._earlier.is_crowded)

    def release(self, path: str) -> None:
        """Frees a file's tree.

        Call `ResolvedProject.release` instead, which also frees all that is made from the tree.
        """
        if path in self._parsed and not self.fault(path):
            del self._parsed[path]
            self._views.pop(path, None)
            self.legible.add(path)

    def declares(self, path: str) -> set[tuple[str, str]]:
        """Gives the keys and names of a file's blocks. For a plain file that takes no parse, and may give too many."""
        if names := self.plain.get(path):
            return {("view", name) for name in names}
        return {(node.key, node.name) for node in self.nodes(path) if node.children is not None}

    def mentioning(self, names: Collection[str], paths: Iterable[str]) -> list[str]:
        """Keeps the files that have one of the names as a word once constants are filled in, and perhaps some more."""
        if len(names) > MOST_SEARCHES:
            return list(paths)
        # A pattern that starts with the word itself is sought many times as fast as one that starts with \b.
        words = {name: re.compile(rf"{(each := re.escape(name))}(?<!\w{each})(?!\w)") for name in names}

        def mentions(path: str) -> bool:
            text = self.filled(path)
            return any(name in text and word.search(text) for name, word in words.items())

        paths = list(paths) if names else []
        self._scanned += len(paths)
        if self._scanned > _MOST_SCANS * len(self.files) and all(map(_WORD.fullmatch, names)):
            having = {path for name in names for path in self._by_word.get(name, ())}
            return list(filter(having.__contains__, paths))
        return list(compress(paths, on_all_cores(mentions, paths, is_light=True)))

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.files:
            for word in set(_WORD.findall(self.filled(path))):
                found[word].append(path)
        return found

    def filled(self, path: str) -> str:
        """Gives a file's text, with the constants filled in."""
        text = self.files[path]
        return filled(text, self.constants(path)) if uses_constants(text) else text

    def faults_so_far(self) -> list[Finding]:
        return [parsed for parsed in self._parsed.values() if isinstance(parsed, Finding)]

    def is_same(self, path: str) -> bool:
        """Whether a file is as it was in the earlier state, and so are the constants, if it uses any."""
        if self._earlier is None or path not in self._unedited:
            return False
        has_same_constants = self.constants(path) == self._earlier.constants(path)
        return has_same_constants or not uses_constants(self.files[path])

    def is_stock(self, path: str) -> bool:
        """Whether a file, new or old, is known to be a stock one."""
        if path in self.stock or path in self.found_stock:
            return True
        return self._earlier is not None and path in self._unedited and self._earlier.is_stock(path)

    @cached_property
    def _unedited(self) -> set[str]:
        return same_in_both(self.files, self._earlier.files) if self._earlier else set()

    def constants(self, path: str = "") -> dict[str, str]:
        """Gives the constants that a file can use."""
        root = root_of(path)
        if root not in self._constants:
            self._constants[root] = constants_of(_project_at(root), self._manifests)
        return self._constants[root]

    @cached_property
    def _manifests(self) -> dict[str, Sequence[Node]]:
        """Each project's manifest as it is written, by the project's name. One that cannot be read is empty."""
        roots = {root_of(path) for path in self.files}
        parsed = {root: self._read(root + MANIFESTS[0]) if root + MANIFESTS[0] in self.files else () for root in roots}
        return {_project_at(root): () if isinstance(each, Finding) else each for root, each in parsed.items()}

    def record_of(self, view: Node) -> ViewRecord | None:
        record = self.records.get(view.path)
        views = record.all_views if isinstance(record, ViewRecord) else ()
        return next((each for each in views if each.view == view.value), None)

    @cached_property
    def generated_views(self) -> dict[str, ViewRecord]:
        records = (record for record in self.records.values() if isinstance(record, ViewRecord))
        return {view.view: view for record in records for view in record.all_views}

    @cached_property
    def plain(self) -> dict[str, list[str]]:
        """Files that do no more than define views, with the names that each may define.

        Nothing hangs on where they are included, so they need no parse until one of those names is asked for.
        """
        known = self._earlier.plain if self._earlier else {}
        unread = [path for path in self.files if path not in self._unedited and not self.is_stock(path)]
        names = known | dict(zip(unread, on_all_cores(self._plain_views, unread, is_light=True), strict=True))
        for path in (*self.stock, *self.found_stock):
            record = self.records[path]
            names[path] = [view.view for view in record.all_views] if isinstance(record, ViewRecord) else []
        return {path: names[path] for path in self.files if names.get(path)}

    def _plain_views(self, path: str) -> list[str]:
        may_be_plain = path not in self.dashboards and not path.endswith(".model.lkml")
        return (_plain_views(self.files[path]) if may_be_plain else None) or []

    @cached_property
    def plain_paths(self) -> dict[str, list[str]]:
        """The plain files that may define each view, by the view's name. A generated file comes first."""
        paths = defaultdict(list)
        for path in sorted(self.plain, key=lambda path: (path not in self.records, path)):
            for name in self.plain[path]:
                paths[name].append(path)
        return dict(paths)

    @cached_property
    def extending(self) -> set[str]:
        """The files that may have an `extends`."""
        return {path for path in self.files if path not in self.plain and "extends" in self.files[path]}

    @cached_property
    def namesakes(self) -> list[str]:
        """The names of the views that more than one plain file may define."""
        return [name for name, paths in self.plain_paths.items() if len(paths) > 1]

    def _parse(self, path: str) -> Sequence[Node] | Finding:
        if path not in self._parsed:
            self._parsed[path] = (
                self._earlier._parse(path) if self._earlier and self.is_same(path) else self._with_constants(path)
            )
        return self._parsed[path]

    def _with_constants(self, path: str) -> Sequence[Node] | Finding:
        nodes = self._read(path)
        if isinstance(nodes, Finding) or not uses_constants(self.files[path]):
            return nodes
        return with_constants(nodes, self.constants(path))

    def _read(self, path: str) -> Sequence[Node] | Finding:
        text = self.files[path]
        if len(text) > MAX_CHARACTERS and path not in self.records:
            message = f"it has more than {MAX_CHARACTERS:,} characters, so it is not read"
            return Finding("file-too-large", message, "Split it.", path, severity=Severity.ERROR)
        try:
            return parse_dashboards(text, path) if path in self.dashboards else parse(text, path)
        except LookmlSyntaxError as error:
            return Finding("syntax-error", str(error), "", path, error.line, Severity.ERROR)


def _project_at(root: str) -> str:
    return root.removeprefix(IMPORTED).rstrip("/")


def _plain_views(text: str) -> list[str] | None:
    names = list(dict.fromkeys(may_declare(text, "view")))
    if any(name.startswith("+") for name in names):
        return None
    keys = _BEYOND_PLAIN_VIEWS if may_declare_any(text, _BEYOND_PLAIN_VIEWS) else ()
    return None if any(key in text and list(may_declare(text, key)) for key in keys) else names
