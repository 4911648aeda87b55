"""A whole project as Looker sees it: each of its models."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from functools import cached_property
from itertools import chain

from lookgen.analysis.resolve.includes import Includes
from lookgen.analysis.resolve.model import Model, Name, Shared, parents_in
from lookgen.analysis.resolve.objects import Explore
from lookgen.analysis.resolve.sources import MANIFESTS, Sources, root_of
from lookgen.lookml.tree import Node
from lookgen.stored.ledger import Ledger
from lookgen.stored.record import Record


class ResolvedProject:
    """A project as Looker sees it, of which nothing is parsed or resolved until it is asked for.

    `earlier` is the project before a change.
    """

    def __init__(
        self,
        files: Mapping[str, str],
        records: Mapping[str, Record],
        earlier: ResolvedProject | None = None,
        stock: Collection[str] = (),
        ledger: Ledger | None = None,
    ) -> None:
        self.ledger = ledger or Ledger()
        self.sources: Sources = Sources(files, records, earlier.sources if earlier else None, stock)
        self.includes = Includes(self.sources)
        self.paths = sorted(path for path in files if not root_of(path))  # its own, and no imported project's
        self._shared: Shared = Shared(self.may_join, blocks=earlier._shared.blocks if earlier else {})
        self._loose: dict[str, Model] = {}
        self._earlier = earlier

    @cached_property
    def models(self) -> dict[str, Model]:
        """The project's models by name, or by path where two have the same name."""
        found: dict[str, Model] = {}
        for path in self.paths:
            if path.endswith(".model.lkml"):
                model = Model(self.sources, self.includes, self._shared, [path])
                found[path if model.name in found else model.name] = model
        return found

    @cached_property
    def whole(self) -> Model:
        """The project as a model that included every file would see it."""
        whole = Model(self.sources, self.includes, self._shared, [path for path in self.paths if path not in MANIFESTS])
        whole.spoken_for = {path for model in self.models.values() for path in model.paths}
        return whole

    @cached_property
    def every_model(self) -> list[Model]:
        """The project's models, `whole`, and a stand-in model for the files that are in none and are not plain."""
        loose = (path for path in self.whole.paths if not self.is_in_a_model(path))
        return list(dict.fromkeys([*self.models.values(), self.whole, *map(self._loose_model, loose)]))

    @cached_property
    def unlike_models(self) -> list[Model]:
        """One model from each group whose members have the same plain files, and the same outlook for a view."""
        firsts: dict[Hashable, Model] = {}
        for model in self.models.values():
            firsts.setdefault((model.plain_files, model.outlook("view")), model)
        return list(firsts.values())

    @cached_property
    def imported_paths(self) -> list[str]:
        """The files of imported projects that a model includes."""
        return sorted(path for path in self.sources.files if root_of(path) and self.is_in_a_model(path))

    @cached_property
    def nothing(self) -> Model:
        """An empty model, to compare with one that has come or gone."""
        return Model(self.sources, self.includes, self._shared, [])

    def only(self, path: str) -> ResolvedProject:
        """Makes a project of just one of the files, with the manifests."""
        paths = [each for each in (path, *MANIFESTS) if each in self.sources.files]
        records = {path: self.sources.records[path]} if path in self.sources.records else {}
        return ResolvedProject({each: self.sources.files[each] for each in paths}, records, self)

    def release(self, path: str) -> None:
        """Lets a plain file's tree and its views go, here and in the earlier state. They are made anew if asked for.

        A view that is extended stays, since its heirs hold its nodes, and nodes are told apart by identity.
        """
        names = self.sources.plain.get(path, ()) if self.sources.is_crowded else ()
        if names and not any(("view", name) in self.whole.children for name in names):
            self.sources.release(path)
            for name in names:
                self._shared.release(name)
        if self._earlier:
            self._earlier.release(path)

    def is_left_alone(self, path: str) -> bool:
        """Whether a file is plain, and nothing refines, extends or defines its views again. All models then agree."""
        names = [("view", name) for name in self.sources.plain.get(path, ())]
        taken = (self.whole.statements, self.whole.children, self.whole.namesakes) if names else ()
        return bool(names) and not any(name in each for each in taken for name in names)

    def models_of(self, path: str) -> list[Model]:
        """Lists the models that include a file or, if none does, a stand-in that resolves the file by itself."""
        return [model for model in self.models.values() if model.includes_file(path)] or [self._loose_model(path)]

    def is_in_a_model(self, path: str) -> bool:
        return any(model.includes_file(path) for model in self.models.values())

    def declared_in(self, paths: Collection[str]) -> Iterator[tuple[Model, Name]]:
        """Yields what some files define or refine, and what extends that, once for each model that has it."""
        return chain.from_iterable(declared for _, declared in self.declared_by_file(paths))

    def declared_by_file(self, paths: Collection[str]) -> Iterator[tuple[str, Iterator[tuple[Model, Name]]]]:
        """Yields each file with what it declares and what extends that, less what an earlier file has led to."""
        seen: defaultdict[Model, set[Name]] = defaultdict(set)

        def declared(path: str) -> Iterator[tuple[Model, Name]]:
            names = [(node.key, node.name) for node in self.sources.nodes(path) if node.children is not None]
            pending = [(model, name) for model in self.models_of(path) for name in names][::-1]
            while pending:
                model, name = found = pending.pop()
                if name not in seen[model]:
                    seen[model].add(name)
                    yield found
                    if name in model.children:
                        pending += ((model, child) for child in model.children[name])

        return ((path, declared(path)) for path in paths)

    def files_declaring(self, view: str) -> list[str]:
        """Lists the files that may define or refine a view, or a view that it extends."""
        names, found = [view], list[str]()
        for name in names:
            nodes = self.whole.statements.get(("view", name), ())
            found += (*self.sources.plain_paths.get(name, ()), *(node.path for node in nodes))
            names += (parent.value for parent in parents_in(nodes) if parent.value not in names)
        return found

    def plain_files_behind(self, path: str) -> list[str]:
        """Lists a plain file itself or, for any other file, the plain files with the views that it refines or joins."""
        if path in self.sources.plain:
            return [path]
        nodes = self.sources.nodes(path)
        joined = (view for node in nodes if node.key == "explore" for view in views_named_by(node))
        views = (*(node.name for node in nodes if node.key == "view"), *joined)
        return [each for view in views for each in self.sources.plain_paths.get(view, ())]

    def joining(self, views: Collection[str]) -> Iterator[tuple[Explore, str]]:
        """Yields each explore of any model that has one of the views, with the view's alias there."""
        return (each for model in self.every_model for view in views for each in model.joined.get(view, ()))

    def may_join(self, views: Collection[str]) -> set[str]:
        """Names the explores that name one of the views, and those that extend these."""
        naming = {("explore", name) for view in views for name in self._explores_naming.get(view, ())}
        return {name for _, name in with_heirs(naming, self)}

    @cached_property
    def _explores_naming(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        explores = (node for (key, _), nodes in self.whole.statements.items() if key == "explore" for node in nodes)
        for explore in explores:
            for view in views_named_by(explore):
                found[view].append(explore.name)
        return found

    def _loose_model(self, path: str) -> Model:
        if path not in self._loose:
            root = self._outermost.get(path, path)
            if root not in self._loose:
                self._loose[root] = Model(self.sources, self.includes, self._shared, [root], self.whole)
            self._loose[path] = self._loose[root]
        return self._loose[path]

    @cached_property
    def _outermost(self) -> dict[str, str]:
        """The outermost file that includes each file which is in no model. Such a file is resolved from there."""
        roots: dict[str, str] = {}
        for path in reversed(self.whole.paths):
            if not self.is_in_a_model(path):
                root = roots.setdefault(path, path)
                for included in self.includes.of(path).in_order:
                    roots.setdefault(included, root)
        return roots


def views_named_by(explore: Node) -> Iterator[str]:
    for block in (explore, *explore.each("join")):
        yield from (block.name, *(each.value for each in (*block.each("from"), *block.each("view_name"))))


def with_heirs(blocks: set[Name], *sides: ResolvedProject) -> set[Name]:
    """Gives some views or explores together with all that extend them, in any model of the given projects."""
    found, pending = set(blocks), list(blocks)
    for name in pending:
        heirs = {heir for side in sides for heir in side.whole.children.get(name, ())} - found
        found |= heirs
        pending += heirs
    return found
