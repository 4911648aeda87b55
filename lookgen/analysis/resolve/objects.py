"""A view and an explore as Looker sees them, once refinements and `extends` are laid over one another."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from msgspec.structs import replace

from lookgen.lookml.blocks import Block, field_names, has_own_sql, other_names
from lookgen.lookml.language import FIELD_LISTS
from lookgen.lookml.references import Reference, aliases_in, references_in
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.stored.record import ViewRecord


@dataclass(eq=False)
class View:
    name: str
    block: Block
    record: ViewRecord | None = None  # of the generated view that it is, refines or extends
    is_open: bool = False  # part of it cannot be known offline
    is_defined: bool = True  # False if it is only refined here, as an imported project's view is

    @cached_property
    def field_blocks(self) -> list[Block]:
        return [block for block in self.block.blocks.values() if block.key in FIELD_KEYS]

    @cached_property
    def named_fields(self) -> list[tuple[str, Block]]:
        """Each field's name, with the block that makes it. A name that is taken twice comes twice."""
        return [(name, block) for block in self.field_blocks for name in field_names(block)]

    @cached_property
    def fields(self) -> dict[str, Block]:
        """The block of each field, by every name that a reference may use."""
        fields = {name: block for block in reversed(self.field_blocks) for name in other_names(block)}
        fields.update(self.named_fields)
        return fields

    @cached_property
    def generated_columns(self) -> dict[str, str]:
        """The column, in lower case, of each dimension or group that lookgen made, by that field's name."""
        return {each.name: each.column.lower() for each in (self.record.columns if self.record else ())}

    @cached_property
    def generated_blocks(self) -> set[str]:
        """The names of the dimensions, groups and measures that lookgen made."""
        if self.record is None:
            return set()
        columns = (each for each in self.record.columns if each.fields)
        return {*self.record.dimensions, *self.record.all_measures, *(each.name for each in columns)}

    def is_left_standing(self, field: Block) -> bool:
        """Whether a block only decorates a field that the generated view lacks, and so gives nothing to query."""
        if self.record is None or self.derived_table or field.name in self.generated_blocks or has_own_sql(field):
            return False
        return field.key == "measure" or field.name.lower() not in self.generated_columns.values()

    @property
    def keys(self) -> list[Block]:
        stating = (block for block in self.field_blocks if "primary_key" in block.parameters)
        return [block for block in stating if block.get("primary_key") == "yes"]

    @property
    def derived_table(self) -> Block | None:
        return self.block.blocks.get(("derived_table", ""))

    @property
    def analytic_model(self) -> Block | None:
        return self.block.blocks.get(("derived_analytic_model", ""))

    @cached_property
    def references(self) -> dict[Block, list[Reference]]:
        """The view's references, by the block that makes them.

        Those in a native derived table's query are an explore's, and are left out.
        """
        found: dict[Block, list[Reference]] = {}
        for block in (self.block, *self.block.blocks.values()):
            is_flat = block is self.block or not (block.blocks or block.repeated)
            for node in block.parameters.values() if is_flat else block.walk(skip=("explore_source", "model_source")):
                if "{" in node.value.removeprefix("${TABLE}") or node.key in FIELD_LISTS:  # few nodes have references
                    for each in references_in(node):
                        found.setdefault(block, []).append(self._own(each) if each.view else each)
        return found

    def _own(self, found: Reference) -> Reference:
        """Reads `a.b` as a field of this view if it has one of that name, since a field's name may have a dot."""
        name = f"{found.view}.{found.name}"
        return replace(found, view="", name=name) if name in self.fields else found

    def reads(self, field: Block) -> list[Block]:
        """Lists the fields of this view that are put into a field's SQL."""
        fields, own = self.fields, ("", self.name)
        references = self.references.get(field, ())
        return [fields[each.name] for each in references if each.view in own and each.name in fields and each.is_in_sql]

    @cached_property
    def reads_elsewhere(self) -> list[tuple[Block, Reference]]:
        """Each reference by which a field of this view puts another view's field into its SQL, with that block."""
        return [
            (block, found)
            for block, references in self.references.items()
            for found in references
            if found.is_in_sql and found.view not in ("", self.name) and block.key in FIELD_KEYS
        ]

    @cached_property
    def spelled_out(self) -> Callable[[tuple[str, ...]], list[str]]:
        """A function that spells out the sets in a list of this view's fields. Many fields may have the same list."""
        return cache(lambda items: expanded(items, self.members))

    def members(self, name: str, within: tuple[str, ...] = ()) -> list[str] | None:
        """Lists the fields that a set or a dimension group stands for in a list, or gives None for any other name."""
        if name.endswith("*") and (named := self.block.blocks.get(("set", name[:-1]))) and name not in within:
            return expanded(named.items("fields"), lambda item: self.members(item, (*within, name)))
        group = self.block.blocks.get(("dimension_group", name))
        return list(field_names(group)) if group and name not in self.fields else None


def expanded(items: Iterable[str], members: Callable[[str], Iterable[str] | None]) -> list[str]:
    """Spells out the sets in a list of fields, and leaves out the fields that have a minus."""
    chosen: dict[str, None] = {}
    left_out: set[str] = set()
    for item in items:
        name = item.removeprefix("-")
        found = members(name)
        if item == name:
            chosen |= dict.fromkeys([name] if found is None else found)
        else:
            left_out.update([name] if found is None else found)
    return [name for name in chosen if name not in left_out]


@dataclass(eq=False)
class Explore:
    name: str
    block: Block
    find_view: Callable[[str], View | None]
    is_open: bool = False
    is_defined: bool = True

    @property
    def base(self) -> str:
        """The alias of the view that the explore starts from."""
        return self.block.get("view_name") or self.name

    @cached_property
    def joins(self) -> dict[str, Block]:
        return {join.name: join for join in self.block.each("join")}

    @cached_property
    def view_names(self) -> dict[str, str]:
        """The name of each of the explore's views, by alias."""
        joined = {alias: join.get("from") or join.get("view_name") or alias for alias, join in self.joins.items()}
        return {self.base: self.block.get("from") or self.base} | joined

    @cached_property
    def aliases(self) -> dict[str, list[str]]:
        """The aliases of each of the explore's views, by the view's name."""
        found: dict[str, list[str]] = {}
        for alias, view in self.view_names.items():
            found.setdefault(view, []).append(alias)
        return found

    @cached_property
    def view_names_in_sql(self) -> dict[str, list[str]]:
        """The names of the explore's views by alias in lower case, since SQL may spell an alias in any case."""
        found: dict[str, list[str]] = {}
        for alias, view in self.view_names.items():
            found.setdefault(alias.lower(), []).append(view)
        return found

    @cached_property
    def views(self) -> dict[str, View | None]:
        """Each of the explore's views by alias, with None for one that cannot be found."""
        return {alias: self.find_view(name) for alias, name in self.view_names.items()}

    def release_views(self) -> None:
        vars(self).pop("views", None)

    @cached_property
    def limits_fields(self) -> bool:
        return any("fields" in block.parameters for block in (self.block, *self.joins.values()))

    @cached_property
    def fields(self) -> set[str]:
        """The fields that a query of this explore may use, as alias.field."""
        offered: set[str] = set()
        for alias in self.views:
            own, join = self._all_of(alias), self.joins.get(alias)
            offered |= own & self._listed(join, alias) if join and "fields" in join.parameters else own
        return offered & self._listed(self.block, self.base) if "fields" in self.block.parameters else offered

    @cached_property
    def all_fields(self) -> set[str]:
        return {field for alias in self.views for field in self._all_of(alias)}

    @cached_property
    def excluded_fields(self) -> set[str]:
        """The fields that the explore or a join leaves out with a minus in `fields`, as alias.field."""
        blocks = ((self.base, self.block), *self.joins.items())
        items = ((home, item[1:]) for home, block in blocks for item in block.items("fields") if item.startswith("-"))
        return {field for home, item in items for field in self._members(item, home)}

    def joined_to(self, join: Block) -> list[str]:
        """Lists the other aliases that a join's condition uses, or that it requires."""
        text = f"{join.get('sql_on')} {join.get('sql')} {join.get('foreign_key')}"
        aliases = dict.fromkeys([*aliases_in(text), *join.items("required_joins")])
        return [alias for alias in aliases if alias in self.view_names and alias != join.name]

    def named_by(self, items: Iterable[str], home: str) -> set[str]:
        """Gives the fields that a list stands for, as alias.field. `home` is the alias of those that have none."""
        return set(expanded(items, lambda item: self._members(item, home)))

    def _all_of(self, alias: str) -> set[str]:
        view = self.views.get(alias)
        return {f"{alias}.{name}" for name, _ in view.named_fields} if view else set()

    def _listed(self, block: Block, home: str) -> set[str]:
        return self.named_by(block.items("fields"), home)

    def _members(self, item: str, home: str) -> Iterator[str]:
        alias, _, name = item.rpartition(".")
        view = self.views.get(alias or home)
        if view and (members := view.members(name)) is not None:
            yield from (each if "." in each else f"{alias or home}.{each}" for each in members)
        elif name == "ALL_FIELDS*":
            yield from (field for each in ([alias] if alias else self.views) for field in self._all_of(each))
        elif not alias and name.endswith("*"):
            yield from self._all_of(name[:-1])
        else:
            yield f"{alias or home}.{name}"
