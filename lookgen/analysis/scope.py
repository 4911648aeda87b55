"""What one model can see, through its includes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from lookgen.analysis.merged import Block, Explore, View
from lookgen.analysis.node import Node
from lookgen.analysis.sources import Sources

MAX_EXTENDS = 100
_SMALL = 100


class Scope:
    """`root` is a model, or a file that no model includes.

    The latter borrows from `fallback` what its own includes lack, since a model may yet include both.
    `gone` are views and fields known to exist nowhere, not even in an imported project.
    """

    def __init__(
        self, sources: Sources, roots: list[str], gone: Collection[str], fallback: "Scope | None" = None
    ) -> None:
        self.sources, self.root, self.gone, self._fallback = (
            sources,
            roots[0] if roots else "",
            gone,
            fallback,
        )
        self.paths: list[str] = []  # hand-written, in the order in which refinements apply
        self.is_open = False
        self.cycles: list[Node] = []
        self._generated: set[frozenset[str]] = set()  # large sets, shared with other scopes
        self._generated_singly: set[str] = set()
        self._unparsed_names: set[str] = set()
        self._follow_includes(roots)
        self.nodes: defaultdict[tuple[str, str], list[Node]] = defaultdict(list)  # by key and name
        for path in self.paths:
            for node in sources.nodes(path):
                if node.children is not None:
                    self.nodes[node.key, node.value.lstrip("+")].append(node)
        self._layers: dict[tuple[str, str], tuple[list[Node], bool]] = {}
        self._views: dict[str, View | None] = {}
        self._explores: dict[str, Explore | None] = {}

    def _follow_includes(self, roots: list[str]) -> None:
        seen = set(self.sources.dashboards)
        stack: list[tuple[str | None, Iterator[str]]] = [(None, iter(roots))]
        while stack:
            path, pending = stack[-1]
            included = next((each for each in pending if each not in seen), None)
            if included is None:
                stack.pop()
                self.paths += [path] if path else []
                continue
            seen.add(included)
            includes = self.sources.includes(included)
            self._generated.update(group for group in includes.generated if len(group) > _SMALL)
            self._generated_singly.update(*(group for group in includes.generated if len(group) <= _SMALL))
            self.is_open |= includes.unknowable
            if self.sources.fault(included):
                self.is_open = True
                self._unparsed_names.update(re.findall(r":\s*\+(\w+)", self.sources.files[included]))
            stack.append((included, iter(includes.handwritten)))

    def see_all_generated(self) -> None:
        self._generated = {frozenset(self.sources.generated)}

    def names(self, key: str) -> list[str]:
        """Those that hand-written files define or refine."""
        return [name for kind, name in self.nodes if kind == key]

    def generated_paths(self, name: str) -> list[str]:
        paths = self.sources.generated_views.get(name, ())
        return [
            path for path in paths if path in self._generated_singly or any(path in group for group in self._generated)
        ]

    def definitions(self, key: str, name: str) -> list[Node]:
        paths = self.generated_paths(name) if key == "view" else []
        generated = [node for path in paths for node in self.sources.nodes(path) if node.value == name]
        return generated + [node for node in self.nodes.get((key, name), ()) if not node.value.startswith("+")]

    def base_of(self, key: str, name: str) -> Node | None:
        found = self.definitions(key, name)
        return found[0] if found else self._fallback.base_of(key, name) if self._fallback else None

    def may_exist(self, key: str, name: str) -> bool:
        """Whether it is there, or may be in a file that cannot be read offline."""
        is_open = self.is_open or (self._fallback is not None and self._fallback.is_open)
        return self.base_of(key, name) is not None or (is_open and not (key == "view" and name in self.gone))

    def view(self, name: str) -> View | None:
        if name not in self._views:
            layers, is_open = self._resolve("view", name, ())
            records = [self.sources.record_of(layer) for layer in layers]
            record = next((record for record in reversed(records) if record), None)
            self._views[name] = View(name, Block(layers), record, is_open, self.gone) if layers else None
        return self._views[name]

    def explore(self, name: str) -> Explore | None:
        if name not in self._explores:
            layers, is_open = self._resolve("explore", name, ())
            self._explores[name] = self._explore(name, Block(layers), is_open) if layers else None
        return self._explores[name]

    @cached_property
    def explores(self) -> list[Explore]:
        return [explore for name in self.names("explore") if (explore := self.explore(name))]

    @cached_property
    def extended(self) -> set[tuple[str, str]]:
        return {(key, parent.value) for (key, _), nodes in self.nodes.items() for parent in parents_in(nodes)}

    @cached_property
    def aliases(self) -> dict[str, list[tuple[Explore, View | None]]]:
        """What each name stands for in the explores that use it."""
        found = defaultdict(list)
        for explore in self.explores:
            for alias, view in explore.views.items():
                found[alias].append((explore, view))
        return found

    @cached_property
    def joined(self) -> dict[str, list[tuple[Explore, str]]]:
        """Where each view is used, and under what alias."""
        found = defaultdict(list)
        for explore in self.explores:
            for alias, view in explore.views.items():
                found[view.name if view else ""].append((explore, alias))
        return found

    def _explore(self, name: str, block: Block, is_open: bool) -> Explore:
        explore = Explore(name, block, block.get("view_name") or name, is_open=is_open)
        explore.views[explore.base] = self.view(block.get("from") or explore.base)
        for join in block.each("join"):
            explore.views[join.name] = self.view(view_of_join(join))
        return explore

    def _resolve(self, key: str, name: str, children: tuple[str, ...]) -> tuple[list[Node], bool]:
        """The layers, parents first, and whether some are missing."""
        if (key, name) not in self._layers:
            base = self.base_of(key, name)
            own = [base] if base else []
            borrowed = self._fallback if self._fallback and not self.definitions(key, name) else None
            refinements = [
                *(borrowed.nodes.get((key, name), ()) if borrowed else ()),
                *self.nodes.get((key, name), ()),
            ]
            own += dict.fromkeys(node for node in refinements if node.value.startswith("+"))
            layers: list[Node] = []
            is_open = base is None or name in self._unparsed_names
            for parent in parents_in(own):
                if parent.value == name or parent.value in children or len(children) >= MAX_EXTENDS:
                    self.cycles.append(parent)
                    is_open = True
                    continue
                inherited, lacks = self._resolve(key, parent.value, (*children, name))
                layers += inherited
                is_open |= lacks
            self._layers[key, name] = list(dict.fromkeys(reversed(layers + own)))[::-1], is_open
        return self._layers[key, name]


def parents_in(nodes: list[Node]) -> Iterator[Node]:
    return (item for node in nodes for extends in node.each("extends") for item in extends.listed)


def stands_alone(scope: Scope, key: str, name: str) -> bool:
    """What exists only to be extended may use fields that its children add, so it is checked through them."""
    if any(node.get("extension") == "required" for node in scope.nodes.get((key, name), ())):
        return False
    return (
        key == "explore"
        or (key, name) not in scope.extended
        or name in scope.joined
        or bool(scope.generated_paths(name))
    )


def view_of_join(join: Block) -> str:
    return join.get("from") or join.get("view_name") or join.name


class Scopes:
    """Every model of a project, and then each file that none of them includes."""

    def __init__(self, sources: Sources, gone: Collection[str] = ()) -> None:
        self.sources = sources
        self.everything = Scope(sources, sources.handwritten, gone)
        self.everything.see_all_generated()
        roots = [path for path in sources.handwritten if path.endswith(".model.lkml")]
        self.all = [Scope(sources, [path], gone) for path in roots]
        self.models = {scope.root.rpartition("/")[2].removesuffix(".model.lkml"): scope for scope in self.all}
        self.in_models = {path for scope in self.all for path in scope.paths}
        seen = set(self.in_models)
        # Whatever includes a file comes first, so that the file is checked with all that it is used with.
        for path in reversed(self.everything.paths):
            if path not in seen and (sources.parse_generated or path not in sources.records):
                self.all.append(Scope(sources, [path], gone, self.everything))
                seen.update(self.all[-1].paths)
