"""Follows a field or a piece of SQL all the way to the warehouse's columns."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache

from lookgen.analysis.lineage import native
from lookgen.analysis.lineage.binding import Binder, Certainty, Holder, SourceColumn, result_of
from lookgen.analysis.lineage.origins import (
    A_SUBQUERY,
    ANOTHER_EXPLORE,
    OF_FIELD,
    ROWS,
    Origin,
    Origins,
    Step,
    StepKind,
    with_few_ways,
)
from lookgen.analysis.lineage.sites import Site, sites_of_field
from lookgen.analysis.lineage.steps import NAMING_AN_INPUT, FieldSteps, generated_from, owner_of, part_of, steps_of_rows
from lookgen.analysis.lineage.tables import folded, own_record
from lookgen.analysis.lineage.tracing import FIELD, FILLER, OF_VIEW
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.lookml.blocks import Block, alias_names, field_names
from lookgen.lookml.language import GRANTS
from lookgen.lookml.references import Reference, Wants, is_sql, reference
from lookgen.warehouse.trace import ANY_TABLE, EVERY_COLUMN, ColumnRead, Trace, Treatment

_DEEPEST = 60  # fields and views that read one another
_ABOUT_THE_QUERY = re.compile(
    r"\{%-?\s*(?:condition|parameter|date_)|_filters\b|[\w.]+\._(?:in_query|is_|name|parameter_value)"
)


class Lineage:
    """Finds the warehouse's columns that go into a field, a view's rows or a piece of SQL.

    `is_masked` tells whether a rule masks a column of a generated view's table.
    """

    def __init__(self, binder: Binder, is_masked: Callable[[View, str], bool] = lambda view, path: False) -> None:
        self.binder, self._is_masked = binder, is_masked
        self._known: dict[Hashable, Origins] = {}
        self._steps_of_rows = cache(self._find_steps_of_rows)
        self._depth = 0

    def of_field(self, view: View, name: str, model: Model) -> Origins:
        """Finds what goes into the value of a field, or of one timeframe of a group."""
        if (block := view.fields.get(name) or view.block.blocks.get(("dimension_group", name))) is None:
            return frozenset()
        origins = self._once((view, block, model), lambda: self._of_block(view, block, model))
        frame = (field_names(block) | alias_names(block)).get(name, "") if block.key == "dimension_group" else ""
        if frame in ("", "raw", "time") or (frame == "date" and block.get("datatype") in ("date", "yyyymmdd")):
            return origins
        return frozenset(each.after(Step(StepKind.TIMEFRAME, frame)) for each in origins)

    def shown_beside(self, view: View, block: Block, model: Model) -> Origins:
        """Finds what a field tells of others in its html, links and labels, its suggestions and its order."""
        found = set(self._suggested(view, block, model))
        for each in view.references.get(block, ()):
            if each.parameter == "order_by_field":
                found.update(origin.after(part_of(block)) for origin in self.of_reference(each, view, model))
            elif _shows_a_value(each) and not is_sql(each.node.key):
                found |= self.of_reference(each, view, model)
        return frozenset(found)

    def of_reference(self, found: Reference, home: View | None, model: Model) -> Origins:
        return self._of_name(found.view, found.name, home, model)

    def of_rows(self, view: View, model: Model) -> Origins:
        """Finds the tables that a view has its rows from, and the columns that decide which rows those are."""
        return self._once((view, model), lambda: self._of_rows(view, model))

    def of_column(self, view: View, path: str, model: Model) -> Origins:
        """Finds what goes into a column of a view's rows."""
        return self._of_holder(Holder(view, path), model)

    def of_site(self, site: Site) -> Origins:
        """Finds what goes into the value of an expression."""
        return frozenset(origin for origin, _ in self._treated_in(site))

    def of_read(self, read: ColumnRead, site: Site) -> Origins:
        name, _, member = read.path.partition(".")
        if name.startswith(FIELD) and (place := name.removeprefix(FIELD)).isdecimal():
            origins = [each.member(member) for each in self._of_substitution(int(place), site)]
        else:
            origins = [
                origin.through(A_SUBQUERY if _is_of_a_subquery(source, read, site) else "")
                for source in self._sources(read, site)
                for origin in self._of_source(source, site.model)
            ]
        return frozenset(each.member(read.json_path) for each in origins)

    def _once(self, key: Hashable, find: Callable[[], Iterable[Origin]]) -> Origins:
        if key not in self._known:
            if self._depth > _DEEPEST:  # what lies deeper may read anything
                return frozenset([Origin((ANY_TABLE,), EVERY_COLUMN, is_sure=False)])
            self._known[key] = frozenset()  # for what leads in a circle
            self._depth += 1
            self._known[key] = with_few_ways(find())
            self._depth -= 1
        return self._known[key]

    def _of_block(self, view: View, block: Block, model: Model) -> Iterator[Origin]:
        sites = sites_of_field(block, view, model, self.binder.snippets)
        treated = [pair for site in sites for pair in self._treated_in(site)]
        for each in _inputs_outside_sql(view, block):
            treated += ((origin, Treatment.PART) for origin in self.of_reference(each, view, model))
        column = generated_from(view, block)
        steps = FieldSteps(view, block, sites, has_masking_rule=bool(column) and self._is_masked(view, column))
        yield from (steps.applied(*each) for each in treated)
        is_worked_out = steps.shows_a_part or len(treated) != 1 or treated[0][1]
        if is_worked_out and (GRANTS in block.parameters or GRANTS in view.block.parameters):
            yield Origin((OF_FIELD, view.name), block.name.lower())

    def _suggested(self, view: View, block: Block, model: Model) -> Iterable[Origin]:
        if (node := block.parameters.get("suggest_dimension")) is None:
            return ()
        found = reference(node.value, Wants.FIELD, node)
        if not (explore := block.get("suggest_explore")):
            return self.of_reference(found, view, model)
        origins = self._in_explore(found, explore, model, with_rows=False)
        return (each.after(part_of(block))._replace(via=ANOTHER_EXPLORE) for each in origins)

    def _of_substitution(self, place: int, site: Site) -> Origins:
        alias, field = site.snippet.fields[place]
        if site.explore and (view := site.explore.views.get(alias) if alias else site.view):
            return self.of_field(view, field, site.model)
        return self._of_name(alias, field, site.view, site.model)

    def _of_name(self, alias: str, name: str, home: View | None, model: Model) -> Origins:
        if home and f"{alias}.{name}" in home.fields:
            alias, name = "", f"{alias}.{name}"
        if alias in ("", "TABLE", home and home.name):
            return self.of_field(home, name, model) if home else frozenset()
        aliased = dict.fromkeys(explore.view_names[alias] for explore in model.explores_by_alias.get(alias, ()))
        views = filter(None, (self.binder.view(each, model) for each in aliased or [alias]))
        return frozenset(origin.through(alias) for view in views for origin in self.of_field(view, name, model))

    def _in_explore(self, found: Reference, name: str, model: Model, *, with_rows: bool = True) -> Origins:
        """Finds what goes into a field of the named explore.

        The explore's aliases are dropped, since they mean nothing to whoever reads the result.
        """
        for each in (model, *self.binder.project.models.values(), self.binder.project.whole):
            if explore := each.explore(name):
                if (view := explore.views.get(found.view or explore.base)) is None:
                    break
                origins = self.of_field(view, found.name, each).union(self.of_rows(view, each) if with_rows else ())
                return frozenset(origin._replace(via="") for origin in origins)
        return frozenset()

    def _treated_in(self, site: Site) -> Iterator[tuple[Origin, Treatment]]:
        for trace in site.snippet.traces:
            for read in trace.values:
                yield from ((origin, read.treatment) for origin in self.of_read(read, site))
            for origin in self._of_tables(site, trace):
                yield origin.through(A_SUBQUERY), Treatment.PART
            for origin in self._of_unparsed(site) if trace.unparsed else ():
                yield origin.doubted(), Treatment.PART

    def _of_unparsed(self, site: Site) -> Iterator[Origin]:
        for view in site.sharing_a_query:
            if view is site.view or site.explore or view.name.lower() in site.snippet.words:
                yield from self.of_column(view, EVERY_COLUMN, site.model)
        for alias, name in site.snippet.fields:
            yield from self._of_name(alias, name, site.view, site.model)

    def _of_tables(self, site: Site, trace: Trace) -> Iterator[Origin]:
        for rows, certainty in self.binder.tables_of(site, trace):
            if certainty is not Certainty.SURE:
                yield from (each.doubted() for each in self._of_holder(Holder(rows, EVERY_COLUMN), site.model))
            elif isinstance(rows, View):
                yield from self.of_rows(rows, site.model)
            else:
                yield Origin(folded(rows), ROWS)

    def _sources(self, read: ColumnRead, site: Site) -> list[SourceColumn]:
        """Finds the columns that a name reads. A bare name that its own view may lack may be of any view beside it."""
        binder, sources = self.binder, self.binder.sources(read, site)
        own = (holder for tier in binder.holders(read, site) for holder in tier)
        if (around := site.beside(read)) and not any(binder.has(holder, site.model) for holder in own):
            beside = (each._replace(certainty=Certainty.SURE) for each in binder.sources(read, site, around))
            sources = [*sources, *(_possibly(each) for each in beside if each not in sources)]
        return list(map(_possibly, sources)) if FILLER in read.path else sources  # where Liquid picks the column

    def _of_holder(self, holder: Holder, model: Model) -> Origins:
        sources = self.binder.sources_in(holder, model)
        return frozenset(origin for source in sources for origin in self._of_source(source, model))

    def _of_source(self, source: SourceColumn, model: Model) -> Iterator[Origin]:
        view, path = source.view, source.path
        if view is None:
            origins = frozenset([Origin(source.table, path, without=source.without)])
        else:
            origins = self._once((view, path, model), lambda: self._made_by(view, path, model))
        steps = [step for each in (*source.through, view) if each for step in self._steps_of_rows(each, model)]
        for origin in origins:
            yield (origin if source.certainty is Certainty.SURE else origin.doubted()).after(*steps)

    def _made_by(self, view: View, path: str, model: Model) -> Iterator[Origin]:
        """Follows a column that a view's own query makes. The binder knows those that the view only passes on."""
        top, owner = path.partition(".")[0], owner_of(view)
        for site in self.binder.sites_giving_rows(view, model):
            for trace in site.snippet.traces:
                yield from self._selected_as(path, owner, site, trace)
        for source in native.explore_sources(view):
            for found, is_whole in native.making(source, top):
                steps = [] if is_whole else [Step(StepKind.PART, (owner, top))]
                yield from (each.after(*steps) for each in self._in_explore(found, source.name, model))
        if view.is_open and not view.record:
            yield Origin((OF_VIEW, view.name), path)

    def _selected_as(self, path: str, owner: str, site: Site, trace: Trace) -> Iterator[Origin]:
        top, _, member = path.partition(".")
        named = {top: set(trace.reads) - trace.filtering} if site.explore else result_of(trace).perhaps_called(top)
        for name, reads in (*named.items(), ("", trace.mixed)):
            for read in reads:
                origins = self.of_read(read, site)
                if name == top and not read.treatment and not site.explore:
                    yield from (each.member(member) for each in origins)
                else:
                    kind = StepKind.MASK if read.treatment is Treatment.HIDDEN and len(reads) == 1 else StepKind.PART
                    yield from (each.after(Step(kind, (owner, top), f"{owner}.{top}")) for each in origins)

    def _of_rows(self, view: View, model: Model) -> Iterator[Origin]:
        found: set[Origin] = set()
        if (record := own_record(view)) and not record.array:
            sources = self.binder.sources_in(Holder(view, ROWS), model)
            found.update(Origin(source.table, ROWS) for source in sources if source.view is None)
        for site in self.binder.sites_giving_rows(view, model):
            for trace in site.snippet.traces:
                found.update(*(self.of_read(read, site) for read in trace.filtering if site.gives_rows))
                found.update(self._of_tables(site, trace))
        for source in native.explore_sources(view):
            found.update(*(self._in_explore(each, source.name, model) for each in native.picking_rows(source)))
            for each in native.selected(source):
                found.update(origin for origin in self._in_explore(each, source.name, model) if origin.path == ROWS)
        if not (found or record):
            found.add(Origin((OF_VIEW, owner_of(view)), ROWS))
        steps = self._steps_of_rows(view, model)
        return (origin.after(*steps) for origin in found)

    def _find_steps_of_rows(self, view: View, model: Model) -> list[Step]:
        return steps_of_rows(view, [site for site in self.binder.sites_giving_rows(view, model) if site.gives_rows])


def _inputs_outside_sql(view: View, block: Block) -> Iterator[Reference]:
    """Yields the fields that go into a value by a parameter such as `filters`, or by Liquid."""
    inputs = {item for node in block.walk() if node.key in NAMING_AN_INPUT for item in node.listed}
    for each in view.references.get(block, ()):
        if each.node in inputs or (is_sql(each.node.key) and _shows_a_value(each) and not each.is_in_sql):
            yield each


def _is_of_a_subquery(source: SourceColumn, read: ColumnRead, site: Site) -> bool:
    """Whether a field reads a column from a table that the field's SQL names, and not from the row at hand."""
    is_at_hand = read.may_be_outside and site.view in (source.view, *source.through)
    return bool(site.field and read.scopes) and not is_at_hand


def _shows_a_value(found: Reference) -> bool:
    return found.wants is Wants.FIELD and not _ABOUT_THE_QUERY.match(found.node.value, found.position)


def _possibly(source: SourceColumn) -> SourceColumn:
    return source._replace(certainty=Certainty.POSSIBLE)
