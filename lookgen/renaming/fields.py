"""Gives fields of a view other names, wherever people's LookML declares or uses them."""

import re
from collections.abc import Iterator, Mapping

from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.resolve.sources import root_of
from lookgen.errors import SettingsError
from lookgen.lookml.blocks import Block, field_names, has_own_sql, other_names
from lookgen.lookml.editing import Edit, insertion, item_removal, removal, renaming
from lookgen.lookml.references import Wants
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.renaming.dashboards import NewName, rename_in_dashboards
from lookgen.renaming.mentions import Mentions
from lookgen.renaming.references import References

_IN_AN_ADDRESS = re.compile(r"(?:fields=|sorts=|pivots=|f\[|,)(\w+\.\w+)")

_Place = tuple[str, int]  # of a node, which a file that is parsed again still has


class RenamedField:
    """One field, in all the views that declare, refine, inherit or override it."""

    def __init__(self, project: ResolvedProject, view: str, old: str, new: str) -> None:
        self.old, self.new = old, new
        self.views: dict[View, Block] = {}
        self.layers: dict[_Place, Node] = {}
        having = dict(_fields_called(old, project))
        pending = [each for each in having if each.name == view]
        while pending:
            for each in pending:
                self.views[each] = having.pop(each)
                self.layers |= {_place(node): node for node in self.views[each].layers}
            pending = [each for each, block in having.items() if any(_place(n) in self.layers for n in block.layers)]
        self.names = {name: _with(name, old, new) for block in self.views.values() for name in _names_of(block)}

    @property
    def is_going_back(self) -> bool:
        """Whether it takes back a name that it had. It then gives up the one between."""
        return any(self.new in block.items("alias") for block in self.views.values())

    def new_name(self, view: View, name: str) -> str | None:
        """Gives the new name, if a name in a view means this field."""
        block = view.fields.get(name) or view.block.blocks.get(("dimension_group", name))
        return self.names.get(name) if block and _place(block.node) in self.layers else None

    def check_can_be_renamed(self) -> None:
        for node in self.layers.values():
            if root_of(node.path):
                raise SettingsError(f"{self.old} is declared in {node.path}, of an imported project. Rename it there.")
        for view, block in self.views.items():
            holders = (
                view.fields.get(name) or view.block.blocks.get(("dimension_group", name))
                for name in self.names.values()
            )
            if other := next((each for each in holders if each and each is not block), None):
                place = f"{other.node.path}:{other.node.line}"
                raise SettingsError(f"view {view.name} already has {other}, in {place}. Choose another name.")


def rename_fields(project: ResolvedProject, fields: list[RenamedField], mentions: Mentions) -> None:
    """A generated field gets its alias from a rule, and a hand-written one here."""
    names = {name for field in fields for name in field.names}
    references = References(project, names)

    def new_name(view: View, name: str) -> str | None:
        return next(filter(None, (field.new_name(view, name) for field in fields)), None)

    for field in fields:
        _rename_declarations(field, project, mentions)
    _rename_references(references, fields, new_name, mentions)
    for statement in references.statements:
        for node in statement.walk():
            if node.key == "column" and node.value in names:  # with no `field`, it is the field of its own name
                for meant in references.meanings(node, node.value):
                    new = new_name(meant.view, node.value)
                    mentions.change(node, node.start, [insertion(node, f"field: {new}")] if new else [])
            elif node.key == "from_field" and node.value.partition(".")[2] in names:
                _rename_bound_filter(node, statement.name, project, new_name, mentions)
    rename_in_dashboards(project, references.paths, new_name, names, mentions)


def _rename_bound_filter(
    node: Node, view: str, project: ResolvedProject, new_name: NewName, mentions: Mentions
) -> None:
    """`from_field` names a field of each explore that has the native derived table, and not of its source."""
    alias, _, name = node.value.partition(".")
    end = node.value_start + len(node.value)
    for meant in filter(None, (explore.views.get(alias) for explore, _ in project.joining([view]))):
        new = new_name(meant, name)
        mentions.change(node, node.start, [Edit(end - len(name), end, new)] if new else [])


def _rename_references(
    references: References, fields: list[RenamedField], new_name: NewName, mentions: Mentions
) -> None:
    names = {name for field in fields for name in field.names}
    by_layer = {_place(layer): view for field in fields for view in field.views for layer in view.block.layers}
    qualified = {f"{view.name}.{name}" for field in fields for view in field.views for name in field.names}
    for found, statement, start, end in references:
        if found.name not in names or found.wants in (Wants.SET, Wants.VIEW):
            continue
        views = [each.view for each in references.meanings(found.node, str(found))]
        if not views and (own := by_layer.get(_place(statement))) and found.view in ("", statement.name):
            views = [own]  # Looker never reads this line, since a later one overrides it
        for view in views:
            new = new_name(view, found.name)
            mentions.change(found.node, start, [Edit(end - len(found.name), end, new)] if new else [])
        if not views and str(found) in qualified:
            mentions.doubt(found.node, start, "no model uses this line, so what it means cannot be told")
    for statement in references.statements:
        _doubt_addresses(statement, qualified, mentions)


def _doubt_addresses(statement: Node, fields: set[str], mentions: Mentions) -> None:
    for node in statement.walk():
        if node.key in ("url", "html") and "/explore/" in node.value:
            for link in _IN_AN_ADDRESS.finditer(node.value):
                if link[1] in fields:
                    reason = "it is in an address, which the alias keeps working"
                    mentions.doubt(node, node.value_start + link.start(1), reason)


def _rename_declarations(field: RenamedField, project: ResolvedProject, mentions: Mentions) -> None:
    records = project.sources.records
    written = [node for node in field.layers.values() if node.path not in records]
    firsts = {_place(block.layers[0]) for block in field.views.values()}
    for node in written:
        mentions.add(node, renaming(node, field.new))
        added = []
        if alias := next(node.each("alias"), None):  # a later list replaces an earlier one
            mentions.add(node, *_alias_edits(alias, field))
        elif _place(node) in firsts and not field.is_going_back:
            added.append(f"alias: [{field.old}]")
        blocks = [block for block in field.views.values() if _place(block.layers[0]) == _place(node)]
        if any(_reads_its_name(block) for block in blocks):
            added.append(f"sql: ${{TABLE}}.{field.old} ;;")
        if added:
            mentions.add(node, insertion(node, " ".join(added)))


def _alias_edits(alias: Node, field: RenamedField) -> list[Edit]:
    """A field that takes back an earlier name gives up the one between."""
    if taken_back := next((item for item in alias.listed if item.value == field.new), None):
        return [item_removal(taken_back) if alias.listed[1:] else removal(alias)]
    end = alias.listed[-1].end if alias.listed else alias.value_start
    return [Edit(end, end, f", {field.old}" if alias.listed else field.old)] if alias.items is not None else []


def _reads_its_name(field: Block) -> bool:
    return not (has_own_sql(field) or field.get("sql"))


def _fields_called(name: str, project: ResolvedProject) -> Iterator[tuple[View, Block]]:
    sources = project.sources
    paths = sources.mentioning([name], [path for path in sources.files if path not in sources.dashboards])
    for model, (key, declared) in project.declared_in(paths):
        if key == "view" and (view := model.view(declared)):
            yield from ((view, block) for kind in FIELD_KEYS if (block := view.block.blocks.get((kind, name))))


def _names_of(field: Block) -> set[str]:
    """Lists the names that a field has by its own name, and not by an alias."""
    aliased = {name for alias in field.items("alias") for name in (alias, *field_names(field, alias))}
    return {field.name, *field_names(field), *other_names(field)} - aliased


def _with(name: str, old: str, new: str) -> str:
    """A timeframe comes after its group's name, and an interval before it."""
    return new + name.removeprefix(old) if name == old or name.startswith(f"{old}_") else name.removesuffix(old) + new


def _place(node: Node) -> _Place:
    return node.path, node.start


def following_measures(fallbacks: Mapping[str, str], measures: tuple[str, ...], old: str, new: str) -> dict[str, str]:
    """Gives the new names of the generated measures that are named after a dimension."""
    wanted = {given: name for name, given in fallbacks.items()}
    named = ((each, wanted.get(each, each)) for each in measures)
    return {each: name.removesuffix(old) + new for each, name in named if name.endswith(f"_{old}")}
