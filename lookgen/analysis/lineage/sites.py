"""Each place in a project that has SQL, with what the names there can mean."""

from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from lookgen.analysis.lineage.snippets import Snippet, Snippets
from lookgen.analysis.lint.faults import ReferencePlace, Subject
from lookgen.analysis.resolve.model import Model, Name
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.lookml.blocks import Block, has_own_sql
from lookgen.lookml.language import NAMING_COLUMNS
from lookgen.warehouse.trace import ColumnRead


@dataclass(eq=False)
class Site:
    snippet: Snippet
    subject: Subject
    model: Model
    view: View | None = None  # the view that ${TABLE} stands for
    explore: Explore | None = None
    field: Block | None = None  # the field that the SQL is part of
    gives_rows: bool = False  # the SQL gives the view its rows
    others: Sequence[Model] = ()  # the other models that have the very same view

    @cached_property
    def in_each_model(self) -> list["Site"]:
        return (
            [replace(self, model=model, others=()) for model in (self.model, *self.others)] if self.others else [self]
        )

    def place(self, line: int) -> ReferencePlace:
        return ReferencePlace(self.snippet.node.path, self.snippet.line(line), self.subject)

    @property
    def around(self) -> list[View]:
        """The views whose columns this SQL may name with no alias."""
        views = self.explore.views.values() if self.explore else [] if self.gives_rows else [self.view]
        return list(filter(None, views))

    @property
    def sharing_a_query(self) -> list[View]:
        """The views that may be in one query with this SQL. A field's is put into each explore that has its view."""
        joined = self.model.joined.get(self.view.name, ()) if self.view and self.field else ()
        return list(
            dict.fromkeys([*self.around, *(view for each, _ in joined for view in each.views.values() if view)])
        )

    def beside(self, read: ColumnRead) -> list[View]:
        """Lists the views whose column a bare name may be. A name with an alias has none."""
        is_bare = read.may_be_outside and "." not in read.path and not read.path.startswith("_looker_")
        return self.sharing_a_query if is_bare else []

    def aliased(self, alias: str) -> list[View]:
        """Lists the views that Looker may have given an alias, in the query that this SQL is put into."""
        if self.explore:
            explores = [self.explore]
        elif self.view and not self.gives_rows:
            if alias == self.view.name.lower():
                return [self.view]
            explores = [explore for explore, _ in self.model.joined.get(self.view.name, ())]
        else:
            return []
        names = {name for each in explores for name in each.view_names_in_sql.get(alias, ())}
        return list(filter(None, map(self.model.view, sorted(names))))


def sites_in(project: ResolvedProject, paths: Collection[str], snippets: Snippets) -> list[Site]:
    return sites_among(project.declared_in(paths), snippets)


def sites_among(
    declared: Iterable[tuple[Model, Name]], snippets: Snippets, written_in: Container[str] | None = None
) -> list[Site]:
    """Lists the SQL of some views, explores and datagroups.

    A view's sites come once for all the models that share it, since few of them will be looked at.

    If `written_in` gives some files, a field that has no part in one of them is left out.
    """
    found: list[Site] = []
    others: dict[View, list[Model]] = {}
    for model, (key, name) in declared:
        if model.is_abstract(key, name):
            continue  # it counts through what extends it
        if key == "view" and (view := model.view(name)):
            if view in others:
                others[view].append(model)
                continue
            others[view] = []
            for site in sites_of_view(view, model, snippets, written_in):
                site.others = others[view]
                found.append(site)
        elif key == "explore" and (explore := model.explore(name)):
            found += sites_of_explore(explore, model, snippets)
        elif key == "datagroup" and (nodes := model.declarations(key, name)):
            found += (Site(each, Subject(key, name), model) for each in snippets.within(Block(nodes)))
    return found


def sites_of_view(
    view: View, model: Model, snippets: Snippets, written_in: Container[str] | None = None
) -> Iterator[Site]:
    whole = Subject("view", view.name)
    yield from (Site(each, whole, model, view, gives_rows=True) for each in snippets.of_table(view))
    if table := view.derived_table:
        if trigger := table.parameters.get("sql_trigger_value"):
            yield Site(snippets.of(trigger, table.key), whole, model)
        for column in (each for source in table.each("explore_source") for each in source.each("derived_column")):
            yield from (Site(each, whole, model, view) for each in snippets.within(column))
        for item in (
            item for key in NAMING_COLUMNS if key in table.parameters for item in table.parameters[key].listed
        ):
            yield Site(snippets.of_column(item), whole, model, view)
    for block in view.field_blocks:
        if written_in is None or any(layer.path in written_in for layer in block.layers):
            yield from sites_of_field(block, view, model, snippets)


def sites_of_field(field: Block, view: View, model: Model, snippets: Snippets) -> list[Site]:
    own = list(snippets.within(field, view))
    if not (has_own_sql(field) or field.get("sql") or view.is_open):  # it reads the column of its name
        own.append(snippets.of_column(field.layers[0]))
    return [Site(each, Subject("view", view.name).within(field), model, view, field=field) for each in own]


def sites_of_explore(explore: Explore, model: Model, snippets: Snippets) -> Iterator[Site]:
    whole = Subject("explore", explore.name)
    for alias, block in ((explore.base, explore.block), *explore.joins.items()):
        subject = whole if block is explore.block else whole.within(block)
        for each in snippets.within(block):
            yield Site(each, subject, model, explore.views[alias], explore)
