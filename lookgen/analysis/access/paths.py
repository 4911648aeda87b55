"""The paths that lead from a model, through an explore and a field, to a column, each with its guards."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from lookgen.analysis.access.guards import ExploreGuards, grants
from lookgen.analysis.lineage.origins import ANOTHER_EXPLORE, OF_FIELD, ROWS, Origin, Step, StepKind
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lineage.steps import generated_from
from lookgen.analysis.lineage.tables import folded, is_same_table, own_record
from lookgen.analysis.lineage.tracing import FILLER, OF_VIEW
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.lookml.blocks import Block, field_names
from lookgen.lookml.language import GRANTS
from lookgen.lookml.tree import Node
from lookgen.stored.record import is_generated
from lookgen.warehouse.trace import EVERY_COLUMN, Parts

_PARTIAL = (StepKind.PART, StepKind.SOME_ROWS)
_SOFT = (*_PARTIAL, StepKind.TIMEFRAME)  # these keep nothing from anybody on purpose


class Place(NamedTuple):
    """One use of a view in an explore, under an alias and in a model."""

    explore: Explore
    alias: str
    model: Model
    model_name: str  # empty for an explore that no model includes


class Path(NamedTuple):
    """A way to a column. One with no place is a field as its view has it, whether or not an explore offers that."""

    origin: Origin  # whose steps are all the guards
    view: View
    block: Block  # the field, or the view itself for what decides its rows
    name: str  # of the field; empty for the rows
    place: Place | None = None
    is_protecting: bool = False  # a person gave this dimension a grant or a mask, and so gave one to its column
    condition: Node | None = None  # the explore's, if that reads the column
    is_beside: bool = False  # the field shows the column only in its html, a link or the like
    is_blank: bool = False  # the dimension stands for the column, but people have made it read none of it
    has_members_apart: bool = False  # its grant is there for a member's sake, and says nothing of the other members

    @property
    def guards(self) -> frozenset[Step]:
        return frozenset(step for step in self.origin.steps if step.kind not in _SOFT)

    @property
    def is_whole(self) -> bool:
        return all(step.kind not in _PARTIAL for step in self.origin.steps)

    def shows(self, column: str, *, or_part: bool = False) -> bool:
        """Whether this path surely leads to that very column and gives it whole, or with `or_part` gives any of it."""
        return self.origin.is_sure and self.origin.path == column and (or_part or self.is_whole)

    def covers(self, column: str) -> bool:
        """Whether this path reads all of a column or member."""
        path, without = self.origin.path, self.origin.without
        if path == EVERY_COLUMN:
            return column != ROWS and column.partition(".")[0] not in without
        return column == path or (bool(path) and column.startswith(f"{path}.") and not self.has_members_apart)

    def overlaps(self, column: str) -> bool:
        """Whether this path reads a column or member, whole or in part."""
        return self.covers(column) or self.origin.path.startswith(f"{column}.")

    def __str__(self) -> str:
        owner = self.place.alias if self.place else self.view.name
        return f"{owner}.{self.block.name}" if self.name else f"view {self.view.name}"


@dataclass
class Ways:
    """The fields, and the paths through explores, that lead to one table."""

    readers: list[Path] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    left_out: list[Path] = field(default_factory=list)  # dimensions of views in explores, which none of those offers

    @cached_property
    def to(self) -> Callable[[str], "Ways"]:
        """A function that keeps the ways which show all of a column or member."""
        return cache(self._to)

    def _to(self, column: str) -> "Ways":
        parts = (self._index.get(key, Ways()) for key in dict.fromkeys((column.partition(".")[0], EVERY_COLUMN)))
        found = Ways()
        for part in parts:
            for own, theirs in zip(found._lists, part._lists, strict=True):
                own += (each for each in theirs if each.covers(column))
        return found

    def of_table(self, table: Parts) -> "Ways":
        return Ways(*([each for each in own if is_same_table(each.origin.table, table)] for own in self._lists))

    @cached_property
    def columns(self) -> set[str]:
        return {each.origin.path for own in self._lists for each in own}

    @cached_property
    def tables(self) -> set[Parts]:
        return {each.origin.table for own in self._lists for each in own if each.origin.is_sure}

    @property
    def _lists(self) -> tuple[list[Path], list[Path], list[Path]]:
        return self.readers, self.paths, self.left_out

    @cached_property
    def _index(self) -> dict[str, "Ways"]:
        found: defaultdict[str, Ways] = defaultdict(Ways)
        for place, own in enumerate(self._lists):
            for each in own:
                found[each.origin.path.partition(".")[0]]._lists[place].append(each)
        return found


class Access:
    """Tells who can see what in one state of a project. It works out only what it is asked about."""

    def __init__(self, state: State) -> None:
        self.state, self.project = state, state.project
        self.readers, self.readers_by_field = cache(self._shared_readers), cache(self._readers_by_field)
        self.ways_to, self.places_of = cache(self._ways_to), cache(self._places_of)
        self._readers_by_outlook: dict[Hashable, list[Path]] = {}
        self._readers_by_table = cache(self._positions_by_table)
        self.guards_in = cache(lambda explore, model: ExploreGuards(explore, model, state.lineage))

    def paths(self, place: Place, readers: Iterable[Path] | None = None) -> list[Path]:
        """Finds the paths through one view of an explore, or only those through some of its `readers`."""
        explore, alias, model, _ = place
        if (view := model.view(explore.view_names[alias])) is None:
            name = explore.view_names[alias]  # the view may be an imported project's
            view = View(name, Block([explore.joins.get(alias, explore.block).node]))
            own = [Path(Origin((OF_VIEW, name), ROWS), view, view.block, "")]
        else:
            own = list(self.readers(view, model) if readers is None else readers)
        guards = self.guards_in(explore, model)
        if readers is None:
            own += (Path(each, view, view.block, "", condition=node) for node, each in guards.told_by_conditions(alias))
        # Suggestions from another explore pass that explore's own guards.
        offered = (each for each in own if self.is_offered(each, place) and each.origin.via != ANOTHER_EXPLORE)
        return [each._replace(origin=guards.put_before(each.origin, alias), place=place) for each in offered]

    def is_offered(self, reader: Path, place: Place) -> bool:
        is_limited = reader.name and place.explore.limits_fields
        return not is_limited or f"{place.alias}.{reader.name}" in place.explore.fields

    def places_in(self, name: str, view: str = "") -> Iterator[Place]:
        """Yields the places in each explore of that name, or only those of one view.

        lookgen's own explores count even if no model includes them yet.
        """
        project, key = self.project, ("explore", name)
        models = {name: model for name, model in project.models.items() if key in model.statements}
        paths = [node.path for node in project.whole.statements.get(key, ()) if not node.is_refinement]
        is_loose = all(path in project.sources.records and not project.is_in_a_model(path) for path in paths)
        if not project.models or (paths and is_loose):
            models[""] = project.whole
        for model_name, model in models.items():
            if model.exists(*key) and not model.is_abstract(*key) and (explore := model.explore(name)):
                aliases = explore.aliases.get(view, ()) if view else explore.view_names
                yield from (Place(explore, alias, model, model_name) for alias in aliases)

    def _places_of(self, view: str) -> list[Place]:
        return [place for name in sorted(self.project.may_join([view])) for place in self.places_in(name, view)]

    def _ways_to(self, table: Parts) -> Ways:
        ways, leads_there = Ways(), cache(lambda written: _leads_to(written, table))
        for view, model in self._views_of(table):
            readers, by_table = self.readers(view, model), self._readers_by_table(view, model)
            own = [readers[at] for at in sorted(at for name in filter(leads_there, by_table) for at in by_table[name])]
            if not own:
                continue
            places = [place for place in self.places_of(view.name) if place.model.view(view.name) is view]
            ways.readers += own
            for place in places:
                if place.model is model or not place.model_name:
                    ways.paths += self.paths(place, own)
            dimensions = (each for each in own if each.name and each.block.key != "measure" and each.is_whole)
            if any(place.explore.limits_fields for place in places):
                ways.left_out += (each for each in dimensions if not any(self.is_offered(each, at) for at in places))
        if table[0] == OF_VIEW:  # no file need define it
            missing = (place for place in self.places_of(table[-1]) if not place.model.view(table[-1]))
            ways.paths += (path for place in missing for path in self.paths(place))
        return ways

    def _views_of(self, table: Parts) -> list[tuple[View, Model]]:
        if table[0] not in (OF_VIEW, OF_FIELD):
            return self.state.near.views(table)
        names, project = [("view", table[-1])], self.project
        for name in names:
            names += (child for child in project.whole.children.get(name, ()) if child not in names)
        models = project.models.values() or [project.whole]
        found = [(view, model) for _, name in names for model in models if (view := model.view(name))]
        return found or [(view, project.whole) for _, name in names if (view := project.whole.view(name))]

    def _shared_readers(self, view: View, model: Model) -> list[Path]:
        """Finds a view's readers once for all the models that give it the same lineage and the same grants."""
        required = (name for block in (view.block, *view.field_blocks) for name in block.items(GRANTS))
        key = self.state.outlooks.of(view, model), *(grants([name], model) for name in dict.fromkeys(required))
        if key not in self._readers_by_outlook:
            self._readers_by_outlook[key] = self._readers(view, model)
        return self._readers_by_outlook[key]

    def _readers_by_field(self, view: View, model: Model) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for each in self.readers(view, model):
            if each.name:
                found[each.block.name].append(each)
        return found

    def _positions_by_table(self, view: View, model: Model) -> dict[Parts, list[int]]:
        """Tells where among a view's readers those of each table are."""
        found = defaultdict(list)
        for position, each in enumerate(self.readers(view, model)):
            found[each.origin.table].append(position)
        return found

    def _readers(self, view: View, model: Model) -> list[Path]:
        lineage, of_view = self.state.lineage, grants(view.block.items(GRANTS), model)
        found = [Path(origin.after(*of_view), view, view.block, "") for origin in lineage.of_rows(view, model)]
        for block in view.field_blocks:
            start, is_apart = len(found), _has_members_apart(view, block)
            own, beside = grants(block.items(GRANTS), model), lineage.shown_beside(view, block, model)
            for name, frame in field_names(block).items():
                if frame == "raw":  # nobody can pick this timeframe
                    continue
                for origin in lineage.of_field(view, name, model):
                    path = Path(origin.after(*own, *of_view), view, block, name, has_members_apart=is_apart)
                    is_masked = any(step.kind is StepKind.MASK for step in origin.steps)
                    is_own = block.key != "measure" or origin.table[0] == OF_FIELD
                    found.append(path._replace(is_protecting=is_own and bool(own) and (path.is_whole or is_masked)))
                found += (Path(origin.after(*own, *of_view), view, block, name, is_beside=True) for origin in beside)
            found += self._as_mask(view, block, found[start:], own | of_view)
        return found

    def _as_mask(self, view: View, block: Block, readers: list[Path], guards: frozenset[Step]) -> Iterator[Path]:
        """Yields the path by which a generated dimension masks its own column, if it does.

        A generated dimension that people have given other SQL protects its column, even if it reads none of it.
        """
        sql, record = block.parameters.get("sql"), own_record(view)
        if not (record and sql and (column := generated_from(view, block))):
            return
        own = [each for each in readers if each.origin.path == column]
        masks = {step for each in own for step in each.origin.steps if step.kind is StepKind.MASK}
        if not own and (not is_generated(sql.source.text) or self.state.is_masked(view, column)):
            masks = {Step(StepKind.MASK, sql.value, sql.value)}
        if masks:
            origin = Origin(folded(record.table), column, guards | masks)
            yield Path(origin, view, block, next(iter(field_names(block))), is_protecting=True, is_blank=not own)


def _leads_to(written: Parts, table: Parts) -> bool:
    """Whether a name in SQL counts as a way to a table.

    A name that Looker fills in whole may mean any table, and so says nothing of who could see this one.
    """
    return written == table or (written[-1] != FILLER and is_same_table(written, table))


def _has_members_apart(view: View, block: Block) -> bool:
    """Whether a field is that of a JSON column whose grants lookgen took from the paths within it."""
    node, column = block.parameters.get(GRANTS), generated_from(view, block)
    is_lookgens = column and node is not None and is_generated(node.source.text)
    return bool(is_lookgens) and any(each.startswith(f"{column}.") for each in view.generated_columns.values())
