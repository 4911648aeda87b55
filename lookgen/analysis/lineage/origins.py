"""Follows a field or a piece of SQL all the way to the warehouse's columns, and notes what is done on the way."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from lookgen.analysis.lineage.binding import Binder, Certainty, Holder, Source, result_of
from lookgen.analysis.lineage.sites import Site, sites_of_field
from lookgen.analysis.lineage.snippets import FIELD, FILLER, OF_VIEW
from lookgen.analysis.lineage.tables import folded, own_record
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.lookml.blocks import Block, alias_names, field_names
from lookgen.lookml.references import Reference, Wants, is_sql, reference, references_in
from lookgen.record import is_generated
from lookgen.warehouse.trace import EVERY_COLUMN, ColumnRead, Parts, Treatment

ROWS = ""  # as a path: that a table has the rows, whatever is in them
OF_FIELD = "_looker_result_"  # as the schema of a "table" whose columns are a view's guarded fields
GRANTS = "required_access_grants"
USER_ATTRIBUTES = "_user_attributes"

_MOST_WAYS = 8  # to one column. Fields that build on each other could have exponentially many.
_DEEPEST = 100
_NAMING_AN_INPUT = (
    *("filters", "field", "list_field", "based_on", "based_on_time"),
    *("start_location_field", "end_location_field"),
)
_SHOWING_THE_VALUE = ("", "string", "number", "zipcode", "time", "date_raw", "date_time", "location")
_ABOUT_THE_QUERY = re.compile(
    r"\{%-?\s*(?:condition|parameter|date_)|_filters\b|[\w.]+\._(?:in_query|is_|name|parameter_value)"
)


class StepKind(StrEnum):
    PART = "part"  # something is worked out from the value, or some rows are picked
    TIMEFRAME = "timeframe"
    MASK = "mask"
    CONDITION = "condition"  # the rows depend on who asks
    GRANT = "grant"


@dataclass(frozen=True, slots=True)
class Step:
    """Something that stands between a column and the people who ask for it."""

    kind: StepKind
    meaning: Hashable  # the same wherever and however it is written
    text: str = field(default="", compare=False)


class Origin(NamedTuple):
    table: Parts
    path: str
    steps: frozenset[Step] = frozenset()
    is_sure: bool = True
    without: frozenset[str] = frozenset()  # where the path is every column

    def after(self, *steps: Step) -> "Origin":
        return self._replace(steps=self.steps.union(steps)) if steps else self


Origins = frozenset[Origin]


class Lineage:
    """`is_masked` tells whether a rule masks a column of a generated view's table."""

    def __init__(self, binder: Binder, is_masked: Callable[[View, str], bool] = lambda view, path: False) -> None:
        self.binder, self._is_masked = binder, is_masked
        self._known: dict[Hashable, Origins] = {}
        self._depth = 0

    def of_field(self, view: View, name: str, model: Model) -> Origins:
        """What goes into the value of a field, or of one timeframe of a group."""
        if (block := view.fields.get(name) or view.block.blocks.get(("dimension_group", name))) is None:
            return frozenset()
        origins = self._once((view, block, model), lambda: self._of_block(view, block, model))
        frame = (field_names(block) | alias_names(block)).get(name, "") if block.key == "dimension_group" else ""
        if frame in ("", "raw", "time") or (frame == "date" and block.get("datatype") in ("date", "yyyymmdd")):
            return origins
        return frozenset(each.after(Step(StepKind.TIMEFRAME, frame)) for each in origins)

    def shown_beside(self, view: View, block: Block, model: Model) -> Origins:
        """What a field tells of others in its html, links and labels, its suggestions and the order of its rows."""
        found: set[Origin] = set()
        for each in view.references.get(block, ()):
            if each.parameter == "order_by_field":
                found.update(origin.after(_part_of(block)) for origin in self.of_reference(each, view, model))
            elif _shows_a_value(each) and not is_sql(each.node.key):
                found |= self.of_reference(each, view, model)
        # From another explore, suggestions pass that explore's own guards.
        if (node := block.parameters.get("suggest_dimension")) and not block.get("suggest_explore"):
            found |= self.of_reference(reference(node.value, Wants.FIELD, node), view, model)
        return frozenset(found)

    def of_reference(self, found: Reference, home: View | None, model: Model) -> Origins:
        return self._of_name(found.view, found.name, home, model)

    def of_rows(self, view: View, model: Model) -> Origins:
        """The tables that a view has its rows from, and the columns that decide which rows those are."""
        return self._once((view, model), lambda: self._of_rows(view, model))

    def of_column(self, view: View, path: str, model: Model) -> Origins:
        """What goes into a column of a view's rows."""
        return self._of_holder(Holder(view, path), model)

    def of_site(self, site: Site) -> Origins:
        """What goes into the value of an expression."""
        return frozenset(origin for _, origin in self._treated_in(site))

    def of_read(self, read: ColumnRead, site: Site) -> Origins:
        name, _, member = read.path.partition(".")
        if name.startswith(FIELD) and (place := name.removeprefix(FIELD)).isdecimal():
            alias, field = site.snippet.fields[int(place)]
            home = site.explore.views.get(alias) if site.explore and alias else site.view
            origins = self._of_name("" if site.explore and home else alias, field, home, site.model)
            return frozenset(_member_of(each, member) for each in origins) if member else origins
        around = site.beside(read)
        sources = self.binder.sources(read, site)
        # A bare name that its own view may lack is that of any view beside it.
        beside = (each._replace(certainty=Certainty.POSSIBLE) for each in self.binder.sources(read, site, around))
        own = (holder for tier in self.binder.holders(read, site) for holder in tier)
        if around and not any(self.binder.has(holder, site.model) for holder in own):
            sources = [*sources, *(each for each in beside if each._replace(certainty=Certainty.SURE) not in sources)]
        if FILLER in read.path:  # Liquid picks it
            sources = [each._replace(certainty=Certainty.POSSIBLE) for each in sources]
        return frozenset(origin for source in sources for origin in self._of_source(source, site.model))

    def _once(self, key: Hashable, find: Callable[[], Iterable[Origin]]) -> Origins:
        if key not in self._known:
            if self._depth > _DEEPEST:  # so it may read anything
                return frozenset([Origin((EVERY_COLUMN,), EVERY_COLUMN, is_sure=False)])
            self._known[key] = frozenset()  # for what leads in a circle
            self._depth += 1
            self._known[key] = _with_few_ways(find())
            self._depth -= 1
        return self._known[key]

    def _of_name(self, alias: str, name: str, home: View | None, model: Model) -> Origins:
        if home and f"{alias}.{name}" in home.fields:
            alias, name = "", f"{alias}.{name}"
        if alias in ("", "TABLE", home and home.name):
            views = [home]
        else:
            aliased = (explore.view_names[alias] for explore in model.explores_by_alias.get(alias, ()))
            views = [self.binder.view(each, model) for each in dict.fromkeys(aliased) or [alias]]
        return frozenset().union(*(self.of_field(view, name, model) for view in views if view))

    def _of_block(self, view: View, block: Block, model: Model) -> Iterator[Origin]:
        sites = sites_of_field(block, view, model, self.binder.snippets)
        treated = [pair for site in sites for pair in self._treated_in(site)]
        inputs = {item for node in block.walk() if node.key in _NAMING_AN_INPUT for item in node.listed}
        for each in view.references.get(block, ()):
            if each.node in inputs or (is_sql(each.node.key) and _shows_a_value(each) and not each.is_in_sql):
                treated += ((Treatment.PART, origin) for origin in self.of_reference(each, view, model))
        column = generated_from(view, block)
        is_overridden = bool(column) and not all(is_generated(site.snippet.node.source.text) for site in sites)
        is_masked = any(USER_ATTRIBUTES in site.snippet.text for site in sites)
        is_masked |= bool(column) and not is_overridden and self._is_masked(view, column)
        is_part = block.key == "measure" or block.get("type") not in _SHOWING_THE_VALUE or ("case", "") in block.blocks
        may_mask = block.key != "measure" and block.get("primary_key") != "yes"
        part = _part_of(block)
        mask = Step(StepKind.MASK, part.meaning, part.text)
        for treatment, origin in treated:
            if column and not is_overridden and f"{column}.".startswith(f"{origin.path}."):
                # The record knows which member or path it is, and that lookgen's casts leave it whole.
                origin, treatment = origin._replace(path=column), treatment if treatment > 1 else Treatment.WHOLE
            is_own = is_overridden and origin.path == column
            if is_masked or (may_mask and treatment >= (Treatment.PART if is_own else Treatment.CUT)):
                yield origin.after(mask)
            else:
                yield origin.after(part) if is_part or treatment else origin
        is_worked_out = is_part or len(treated) != 1 or treated[0][0]
        if is_worked_out and (GRANTS in block.parameters or GRANTS in view.block.parameters):
            yield Origin((OF_FIELD, view.name), block.name.lower())

    def _treated_in(self, site: Site) -> Iterator[tuple[Treatment, Origin]]:
        for trace in site.snippet.traces:
            yield from ((read.treatment, origin) for read in trace.values for origin in self.of_read(read, site))
            for rows, certainty in self.binder.tables_of(site, trace):
                yield from ((Treatment.PART, each) for each in self._of_table(rows, certainty, site.model))
            if trace.unparsed:
                holders = (Holder(view, EVERY_COLUMN) for view in site.sharing_a_query if _may_name(site, view))
                found = [self._of_holder(holder, site.model) for holder in holders]
                found += (self._of_name(alias, name, site.view, site.model) for alias, name in site.snippet.fields)
                yield from ((Treatment.PART, each._replace(is_sure=False)) for origins in found for each in origins)

    def _of_table(self, rows: Parts | View, certainty: Certainty, model: Model) -> Iterator[Origin]:
        if certainty is Certainty.SURE:
            yield from self.of_rows(rows, model) if isinstance(rows, View) else [Origin(folded(rows), ROWS)]
        else:
            yield from (each._replace(is_sure=False) for each in self._of_holder(Holder(rows, EVERY_COLUMN), model))

    def _of_holder(self, holder: Holder, model: Model) -> Origins:
        sources = self.binder.sources_in(holder, model)
        return frozenset(origin for source in sources for origin in self._of_source(source, model))

    def _of_source(self, source: Source, model: Model) -> Iterator[Origin]:
        view, path = source.view, source.path
        if view is None:
            origins = frozenset([Origin(source.table, path, without=source.without)])
        else:
            origins = self._once((view, path, model), lambda: self._of_column(view, path, model))
        steps = [step for each in (*source.through, view) if each for step in self._steps_of_rows(each, model)]
        for origin in origins:
            yield (origin if source.certainty is Certainty.SURE else origin._replace(is_sure=False)).after(*steps)

    def _of_column(self, view: View, path: str, model: Model) -> Iterator[Origin]:
        """Of a column that a view's own SQL or query makes. The binder knows those that it only passes on."""
        top, _, member = path.partition(".")
        owner = _owner(view)
        for site in self.binder.sites_giving_rows(view, model):
            for trace in site.snippet.traces:
                named = {top: set(trace.reads) - trace.filtering} if site.explore else result_of(trace).named
                for name, reads in (*named.items(), ("", trace.mixed)):
                    if name in (top, "") or top == EVERY_COLUMN or "_looker_" in name or name.startswith("?"):
                        for read in reads:
                            is_hidden = read.treatment is Treatment.HIDDEN and len(reads) == 1
                            step = Step(StepKind.MASK if is_hidden else StepKind.PART, (owner, top), f"{owner}.{top}")
                            is_whole = name == top and not read.treatment and not site.explore
                            origins = self.of_read(read, site)
                            yield from (_member_of(each, member) if is_whole else each.after(step) for each in origins)
        for source in view.derived_table.each("explore_source") if view.derived_table else ():
            derived = " ".join(each.get("sql") for each in source.each("derived_column") if _is_meant(each, top))
            for column in source.each("column"):
                if _is_meant(column, top) or column.name.lower() in derived.lower() or "*" in derived:
                    steps = [] if _is_meant(column, top) else [Step(StepKind.PART, (owner, top))]
                    found = reference(column.get("field") or column.name, Wants.FIELD, column.node)
                    yield from (each.after(*steps) for each in self._in_explore(found, source.name, model))
        if view.is_open and not view.record:
            yield Origin((OF_VIEW, view.name), path)

    def _in_explore(self, found: Reference, name: str, model: Model) -> Origins:
        models = (model, *self.binder.project.models.values(), self.binder.project.whole)
        explore, model = next(((explore, each) for each in models if (explore := each.explore(name))), (None, model))
        if explore is None or (view := explore.views.get(found.view or explore.base)) is None:
            return frozenset()
        return self.of_field(view, found.name, model) | self.of_rows(view, model)

    def _of_rows(self, view: View, model: Model) -> Iterator[Origin]:
        found: set[Origin] = set()
        if (record := own_record(view)) and not record.array:
            sources = self.binder.sources_in(Holder(view, ROWS), model)
            found.update(Origin(source.table, ROWS) for source in sources if source.view is None)
        for site in self.binder.sites_giving_rows(view, model):
            for trace in site.snippet.traces:
                found.update(*(self.of_read(read, site) for read in trace.filtering if site.gives_rows))
                found.update(*(self._of_table(*each, model) for each in self.binder.tables_of(site, trace)))
        for source in view.derived_table.each("explore_source") if view.derived_table else ():
            nodes = (
                each for each in source.walk(skip=("derived_column",)) if each.key != "sorts" or source.get("limit")
            )
            named = [
                each for node in nodes if node.key != "field" or _filters(source, node) for each in references_in(node)
            ]
            found.update(*(self._in_explore(each, source.name, model) for each in named))
            columns = (
                reference(each.get("field") or each.name, Wants.FIELD, each.node) for each in source.each("column")
            )
            in_rows = (origin for each in columns for origin in self._in_explore(each, source.name, model))
            found.update(origin for origin in in_rows if origin.path == ROWS)
        if not (found or record):
            found.add(Origin((OF_VIEW, _owner(view)), ROWS))
        steps = self._steps_of_rows(view, model)
        return (origin.after(*steps) for origin in found)

    def _steps_of_rows(self, view: View, model: Model) -> list[Step]:
        sites = [site for site in self.binder.sites_giving_rows(view, model) if site.gives_rows]
        table = view.derived_table
        if not (table or sites or USER_ATTRIBUTES in view.block.get("sql_table_name")):
            return []
        texts = [view.block.get("sql_table_name"), *(site.snippet.text for site in sites)]
        texts += (item.value for node in (table.walk() if table else ()) for item in node.listed)
        is_native = table is not None and any(table.each("explore_source"))
        keeps_rows = not is_native and all(trace.keeps_rows for site in sites for trace in site.snippet.traces)
        steps = [] if keeps_rows else [Step(StepKind.PART, _owner(view))]
        if any(USER_ATTRIBUTES in text for text in texts):
            steps.append(Step(StepKind.CONDITION, _owner(view), f"the user attributes in view {_owner(view)}"))
        return steps


def generated_from(view: View, block: Block) -> str:
    """The column, in lower case, that lookgen made a dimension for."""
    if view.record is None or block.key == "measure" or not is_generated(block.layers[0].source.text):
        return ""
    return view.generated_columns.get(block.name, "")


def plain_meaning(sql: str) -> str:
    """SQL without its blanks, quotes and capitals, which is enough to know a condition or a mask again."""
    return re.sub(r"""('[^']*')|[\s"`]+|(\w+)""", lambda token: token[1] or (token[2] or "").lower(), sql)


def _part_of(block: Block) -> Step:
    nodes = (node for node in block.walk() if is_sql(node.key) or node.key in (*_NAMING_AN_INPUT, "type", "tiers"))
    text = " ".join(f"{item.key} {item.value}" for node in nodes for item in node.listed)
    return Step(StepKind.PART, plain_meaning(text), block.get("sql"))


def _owner(view: View) -> str:
    """The view that holds the query or the name of the table, where another inherits that."""
    layers = reversed(view.block.layers)
    return next(
        (each.name for each in layers if each.get("sql_table_name") or any(each.each("derived_table"))), view.name
    )


def _shows_a_value(found: Reference) -> bool:
    return found.wants is Wants.FIELD and not _ABOUT_THE_QUERY.match(found.node.value, found.position)


def _may_name(site: Site, view: View) -> bool:
    return view is site.view or view.name.lower() in site.snippet.words or bool(site.explore)


def _is_meant(column: Block, name: str) -> bool:
    return name in (column.name.lower(), EVERY_COLUMN)


def _filters(source: Block, node: object) -> bool:
    return not any(node is column.parameters.get("field") for column in source.each("column"))


def _member_of(origin: Origin, member: str) -> Origin:
    is_column = member and origin.path not in (ROWS, EVERY_COLUMN) and not origin.steps
    return origin._replace(path=f"{origin.path}.{member}") if is_column else origin


def _with_few_ways(origins: Iterable[Origin]) -> Origins:
    ways: defaultdict[Origin, set[frozenset[Step]]] = defaultdict(set)
    for origin in origins:
        ways[origin._replace(steps=frozenset())].add(origin.steps)
    for each in ways.values():
        if len(each) > _MOST_WAYS:
            merged = frozenset.intersection(*each) | {Step(StepKind.PART, frozenset(each))}
            each.intersection_update({frozenset()})
            each.add(merged)
    return frozenset(origin._replace(steps=steps) for origin, each in ways.items() for steps in each)
