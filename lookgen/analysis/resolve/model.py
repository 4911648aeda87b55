"""What one model can see, through its includes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, filterfalse
from typing import NamedTuple

from lookgen.analysis.resolve.includes import Includes
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.analysis.resolve.sources import Sources
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import DEFINITIONS
from lookgen.lookml.parser import may_declare
from lookgen.lookml.references import Wants
from lookgen.lookml.tree import Node

MAX_EXTENDS = 100
_SMALL = 100

Name = tuple[str, str]  # such as ("view", "orders")


class _Layers(NamedTuple):
    nodes: list[Node]  # parents first
    is_open: bool  # some of the layers are missing
    depth: int  # of the longest chain of `extends`


@dataclass
class Resolutions:
    """All that a project's models have made of one name."""

    layers: dict[Model, _Layers] = field(default_factory=dict)
    views: dict[tuple[tuple[Node, ...], bool], View] = field(default_factory=dict)  # by layers and is_open
    by_model: dict[Model, View | None] = field(default_factory=dict)


@dataclass
class Shared:
    """What a project's models share, so that what is made from the very same layers is made once.

    Views are shared between models, and blocks between states of the project too.
    """

    may_join: Callable[[Collection[str]], set[str]]  # names the explores, of any model, that may have one of some views
    resolutions: defaultdict[Name, Resolutions] = field(default_factory=lambda: defaultdict(Resolutions))
    blocks: dict[tuple[Node, ...], Block] = field(default_factory=dict)
    joining: defaultdict[str, list[Explore]] = field(default_factory=lambda: defaultdict(list))  # by view

    def block(self, layers: list[Node]) -> Block:
        key = tuple(layers)
        if key not in self.blocks:
            self.blocks[key] = Block(layers)
        return self.blocks[key]

    def release(self, view: str) -> None:
        made = self.resolutions.pop(("view", view), Resolutions())
        for layers, _ in made.views:
            self.blocks.pop(layers, None)
        for explore in self.joining.get(view, ()):
            explore.release_views()


class Model:
    """The views, explores and other definitions that one model sees through its includes.

    The first of `roots` is a model's file, or a file that no model includes. The latter borrows from `fallback` what
    its own includes lack, since a model may yet include both. Models that resolve a view from the same parts have the
    very same View, through `shared`.
    """

    def __init__(
        self,
        sources: Sources,
        includes: Includes,
        shared: Shared,
        roots: Sequence[str],
        fallback: Model | None = None,
    ) -> None:
        self.sources, self._shared, self._fallback = sources, shared, fallback
        self.root = roots[0] if roots else ""
        self.name = self.root.rpartition("/")[2].removesuffix(".model.lkml")
        self.paths: list[str] = []  # in the order in which refinements apply, and without the plain files
        self.out_of_sight: list[Node] = []
        self.cycles: list[Node] = []
        self.spoken_for: set[str] = set()  # of a fallback: the files that models include
        self._large_groups: set[frozenset[str]] = set()
        self._plain = {path for path in roots if path in sources.plain}
        self._follow([path for path in roots if path not in self._plain], includes)
        self.statements: dict[Name, list[Node]] = {}
        self.parameters: dict[str, Node] = {}
        for node in chain.from_iterable(map(sources.nodes, self.paths)):
            if node.children is not None:
                self.statements.setdefault((node.key, node.name), []).append(node)
            elif node.key != "include":
                self.parameters[node.key] = node
        self._explores: dict[str, Explore | None] = {}

    def _follow(self, roots: list[str], includes: Includes) -> None:
        """Follows the includes depth first.

        A file counts where it is first included, and after all that it includes.
        """
        seen: set[str] = set()
        stack: list[tuple[str | None, Iterator[str]]] = [(None, iter(roots))]
        while stack:
            path, pending = stack[-1]
            included = next(filterfalse(seen.__contains__, pending), None)
            if included is None:
                stack.pop()
                self.paths += [path] if path else []
                continue
            seen.add(included)
            found = includes.of(included)
            for group in found.plain:
                if len(group) > _SMALL:
                    self._large_groups.add(group)
                else:
                    self._plain |= group
            self.out_of_sight += found.out_of_sight
            stack.append((included, iter(found.in_order)))

    def includes_file(self, path: str) -> bool:
        if path in self._plain or path in self._ordered:
            return True
        for group in self._large_groups:  # noqa: SIM110 - any() takes three times as long
            if path in group:
                return True
        return False

    @cached_property
    def plain_files(self) -> Hashable:
        """A value that is equal only for models that include the same plain files."""
        return frozenset(self._plain), frozenset(self._large_groups)

    def has_plain_files_of(self, other: Model) -> bool:
        return self.plain_files == other.plain_files

    def plain_paths(self, name: str) -> list[str]:
        """Lists the included plain files that may define a view, without parsing them."""
        return [path for path in self.sources.plain_paths.get(name, ()) if self.includes_file(path)]

    def names(self, key: str) -> list[str]:
        """Lists the names of all the blocks with that key which this model may define or refine."""
        plain = (name for name in self.sources.plain_paths if self.plain_paths(name)) if key == "view" else ()
        return list(dict.fromkeys([*(name for kind, name in self.statements if kind == key), *plain]))

    def declarations(self, key: str, name: str) -> list[Node]:
        """Lists the definitions and the refinements of a name in this model."""
        found: list[Node] = []
        for path in self.sources.plain_paths.get(name, ()) if key == "view" else ():
            if self.includes_file(path):
                found += self.sources.views_in(path).get(name, ())
        found += self.statements.get((key, name), ())
        return found

    def outlook(self, key: str) -> Hashable:
        """Gives a value that is equal for two models if all that a view, or an explore, can name is the same in both.

        Explores do not count. If `key` is "view", other views do not count either.
        """
        if not self.root.endswith(".model.lkml") or self._fallback:
            return self
        common = self._other_definitions, bool(self.out_of_sight), tuple(self._unreadable_texts)
        if key == "view":
            return common
        views = tuple(node for (kind, _), nodes in self.statements.items() if kind == "view" for node in nodes)
        return common, views, self.plain_files

    def definitions(self, key: str, name: str) -> list[Node]:
        return [node for node in self.declarations(key, name) if not node.is_refinement]

    def base_of(self, key: str, name: str) -> Node | None:
        found = self.definitions(key, name)
        return found[0] if found else self._fallback.base_of(key, name) if self._fallback else None

    def may_hide(self, key: str, name: str) -> bool:
        """Whether a definition may be in a project that is not here, or in a file that cannot be read."""
        if self.out_of_sight or (key, name) in self._unreadable or self._has_unreadable_include:
            return True
        if key == "view" and any(map(self.sources.fault, self.plain_paths(name))):
            return True
        return self._fallback is not None and self._fallback.may_hide(key, name)

    def exists(self, key: str, name: str) -> bool:
        """Whether this model declares a name that is defined, or may be out of sight.

        A refinement alone makes nothing.
        """
        return bool(self.declarations(key, name)) and (self.base_of(key, name) is not None or self.may_hide(key, name))

    def is_abstract(self, key: str, name: str) -> bool:
        """Whether a view or an explore exists only to be extended. What extends it does not inherit that."""
        given = [node.get("extension") for node in self.declarations(key, name)]
        return "required" in given

    def view(self, name: str) -> View | None:
        made = self._shared.resolutions["view", name]
        if self not in made.by_model:
            layers, is_open, _ = self._resolve("view", name, ())
            key = tuple(layers), is_open
            if layers and key not in made.views:
                record = next(filter(None, map(self.sources.record_of, reversed(layers))), None)
                is_defined = self.base_of("view", name) is not None
                view = made.views[key] = View(name, self._shared.block(layers), record, is_open, is_defined)
                # Looker may give it fields of its own making.
                view.is_open |= bool(view.analytic_model and any(view.analytic_model.each("model_source")))
            made.by_model[self] = made.views.get(key)
        return made.by_model[self]

    def explore(self, name: str) -> Explore | None:
        if name not in self._explores:
            layers, is_open, _ = self._resolve("explore", name, ())
            is_defined = self.base_of("explore", name) is not None
            explore = Explore(name, self._shared.block(layers), self.view, is_open, is_defined) if layers else None
            self._explores[name] = explore
            if explore:
                for view in explore.view_names.values():
                    self._shared.joining[view].append(explore)
        return self._explores[name]

    @cached_property
    def explores(self) -> list[Explore]:
        return [explore for name in self.names("explore") if (explore := self.explore(name))]

    @cached_property
    def children(self) -> dict[Name, list[Name]]:
        """The views and explores that extend each view or explore."""
        found = defaultdict(list)
        for (key, name), nodes in self.statements.items() if self._ordered & self.sources.extending else ():
            for parent in parents_in(nodes):
                found[key, parent.value].append((key, name))
        return dict(found)

    @cached_property
    def explores_by_alias(self) -> dict[str, list[Explore]]:
        found = defaultdict(list)
        for explore in self.explores:
            for alias in explore.view_names:
                found[alias].append(explore)
        return dict(found)

    @cached_property
    def joined(self) -> Mapping[str, list[tuple[Explore, str]]]:
        """The explores that have each view, with its alias in each."""
        return _Joined(self, self._shared.may_join)

    @cached_property
    def namesakes(self) -> set[Name]:
        """The names that this model may define more than once."""
        counts = {name: sum(not node.is_refinement for node in nodes) for name, nodes in self.statements.items()}
        views = {*self.sources.namesakes, *(name for key, name in counts if key == "view")}
        counts |= {("view", name): counts.get(("view", name), 0) + len(self.plain_paths(name)) for name in views}
        return {name for name, count in counts.items() if count > 1}

    @cached_property
    def views_in_use(self) -> set[str]:
        """The names of the views that an explore has, and of the views whose tables or definitions these build on."""
        names = list(self.joined)
        found = set(names)
        for view in filter(None, map(self.view, names)):
            read = (each.name for own in view.references.values() for each in own if each.wants is Wants.VIEW)
            further = {*read, *(layer.name for layer in view.block.layers)} - found
            found |= further
            names += further
        return found

    def stands_alone(self, key: str, name: str) -> bool:
        """Whether a view or an explore is to be checked by itself.

        What is only extended may use fields that its children add, so it is checked through them.
        """
        if self.is_abstract(key, name):
            return False
        if key == "explore" or (key, name) not in self.children:
            return True
        return name in self.sources.generated_views or name in self.joined

    @cached_property
    def _other_definitions(self) -> frozenset[Name]:
        return frozenset(name for name in self.statements if name[0] not in ("view", "explore"))

    @cached_property
    def _ordered(self) -> set[str]:
        return set(self.paths)

    @cached_property
    def _unreadable_texts(self) -> list[str]:
        return [self.sources.files[path] for path in self.paths if self.sources.fault(path)]

    @cached_property
    def _unreadable(self) -> set[Name]:
        keys = ("view", "explore", *DEFINITIONS)
        texts = self._unreadable_texts
        return {(key, name.lstrip("+")) for text in texts for key in keys for name in may_declare(text, key)}

    @cached_property
    def _has_unreadable_include(self) -> bool:
        return any(list(may_declare(text, "include")) for text in self._unreadable_texts)

    def _resolve(self, key: str, name: str, children: tuple[str, ...]) -> _Layers:
        known = self._shared.resolutions[key, name].layers
        if self not in known:
            base = self.base_of(key, name)
            own = _until_final([*([base] if base else []), *self._refinements(key, name)])
            layers: list[Node] = []
            is_open, depth = base is None or (key, name) in self._unreadable, 0
            for parent in parents_in([node for node in own if node.path in self.sources.extending]):
                is_endless = parent.value == name or parent.value in children or len(children) >= MAX_EXTENDS
                inherited = None if is_endless else self._resolve(key, parent.value, (*children, name))
                if inherited is None or inherited.depth >= MAX_EXTENDS:
                    self.cycles.append(parent)
                    is_open = True
                    continue
                layers += inherited.nodes
                is_open, depth = is_open or inherited.is_open, max(depth, inherited.depth + 1)
            known[self] = _Layers(list(dict.fromkeys(reversed(layers + own)))[::-1], is_open, depth)
        return known[self]

    def _refinements(self, key: str, name: str) -> list[Node]:
        borrowed = self._fallback.statements.get((key, name), []) if self._fallback else []
        if self._fallback and self.definitions(key, name):
            # A generated view has no namesake, so a refinement that is in no model either is meant for it.
            is_generated, taken = name in self.sources.generated_views, self._fallback.spoken_for
            borrowed = [node for node in borrowed if is_generated and node.path not in taken]
        own = self.statements.get((key, name), ())
        return [node for node in (*(each for each in borrowed if each not in own), *own) if node.is_refinement]


class _Joined(Mapping[str, list[tuple[Explore, str]]]):
    """A model's explores and aliases by view. Asking for one view resolves only the explores that may have it."""

    def __init__(self, model: Model, may_join: Callable[[Collection[str]], set[str]]) -> None:
        self._model, self._may_join = model, may_join
        self._order = {name: place for place, name in enumerate(model.names("explore"))}
        self._found: dict[str, list[tuple[Explore, str]]] = {}

    def __getitem__(self, view: str) -> list[tuple[Explore, str]]:
        if view not in self._found:
            names = sorted(self._order.keys() & self._may_join([view]), key=self._order.__getitem__)
            explores = filter(None, map(self._model.explore, names))
            self._found[view] = [(each, alias) for each in explores for alias in each.aliases.get(view, ())]
        if not self._found[view]:
            raise KeyError(view)
        return self._found[view]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(view for explore in self._model.explores for view in explore.aliases))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _until_final(layers: list[Node]) -> list[Node]:
    last = next((place for place, node in enumerate(layers[:-1]) if node.get("final") == "yes"), len(layers))
    return layers[: last + 1]


def parents_in(nodes: Sequence[Node]) -> Iterator[Node]:
    for node in nodes:
        for child in node.children or ():
            if child.key == "extends":
                yield from child.listed
