"""Tells whether a native derived table only gains columns that leave its rows alone."""

from collections.abc import Sequence

from lookgen.analysis.compare.presentation import pulls_in_a_dimension
from lookgen.analysis.compare.surroundings import ModelPair, bare_among, nodes_in
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import AGGREGATE_TYPES, COLUMN_KEYS, JOIN_CONDITIONS
from lookgen.lookml.references import is_sql, references_in
from lookgen.result.changes import Change
from lookgen.warehouse.further_columns import gain_of
from lookgen.warehouse.syntax import SqlSyntax


def further_native_columns(
    changes: Sequence[Change], models: ModelPair, syntax: SqlSyntax | None
) -> frozenset[str] | None:
    """Gives the new columns, if the `changes` add no more than measures and derived columns that leave the rows."""
    old, new = (_source_of(model.view(changes[0].view)) for model in models)
    explore = models.new.explore(new.name) if new else None
    if old is None or new is None or explore is None or old.name != new.name:
        return None
    added = [block for key, block in new.blocks.items() if key[0] in COLUMN_KEYS and key not in old.blocks]
    own = {f"derived_table.{new}.{block}{key}" for block in added for key in ("", ".field", ".sql")}
    names = frozenset(block.name.lower() for block in added)
    had = list(old.each(*COLUMN_KEYS))
    if (
        any(change.parameter not in own for change in changes)
        or len(names | {block.name.lower() for block in had}) < len(added) + len(had)
        or any(bare_among(names, block.get("sql"), syntax) for block in had)
        or ("limit" in new.parameters and not new.repeated.keys() & {"sort", "sorts"})  # the first measure sorts it
    ):
        return None
    selected = [_field_of(block, explore) for block in old.each("column")]
    for block in added:
        if block.key == "derived_column":
            query = f"SELECT t.a, {block.get('sql')}\n AS lookgen_column FROM t"
            is_harmless = gain_of("SELECT t.a FROM t", query, syntax, {}) is not None
        else:
            is_harmless = _leaves_the_rows(_field_of(block, explore), selected, explore)
        if not is_harmless:
            return None
    return names


def _source_of(view: View | None) -> Block | None:
    return next(view.derived_table.each("explore_source"), None) if view and view.derived_table else None


def _field_of(column: Block, explore: Explore) -> tuple[str, str]:
    alias, _, name = (column.get("field") or column.name).rpartition(".")
    return alias or explore.base, name


def _leaves_the_rows(field: tuple[str, str], selected: Sequence[tuple[str, str]], explore: Explore) -> bool:
    """Whether a field is a measure that brings no group, and no join that could drop or repeat a row."""
    read = _all_read(field, explore)
    if read is None or not selected or read[field].key != "measure":
        return False
    measures = [(block, explore.views[alias]) for (alias, _), block in read.items() if block.key == "measure"]
    if not any(block.get("type") in AGGREGATE_TYPES - {"list"} for block, _ in measures):
        return False
    if any(view and pulls_in_a_dimension(block, view) for block, view in measures):
        return False
    there = {explore.base, *(alias for alias, _ in selected)}
    joined = [alias for alias in dict.fromkeys(alias for alias, _ in read) if alias not in there]
    for alias in joined:
        join = explore.joins[alias]
        is_lookup = join.get("type") in ("", "left_outer") and not join.get("relationship").endswith("many")
        if not is_lookup or join.parameters.keys() & {"sql", *JOIN_CONDITIONS}:
            return False
        joined += (each for each in explore.joined_to(join) if each not in there and each not in joined)
    # Liquid may ask what is in the query, and a roll-up may no longer answer it.
    asked = {
        each.name
        for node in nodes_in(explore)
        if is_sql(node.key)
        for each in references_in(node)
        if not each.is_in_sql
    }
    decides = "cancel_grouping_fields" in explore.block.parameters or any(explore.block.each("aggregate_table"))
    return not (decides or asked & {*joined, *(name for _, name in read)})


def _all_read(field: tuple[str, str], explore: Explore) -> dict[tuple[str, str], Block] | None:
    """Gives a field and all that go into its SQL, by alias and name, or None if one cannot be found."""
    found: dict[tuple[str, str], Block] = {}
    pending = [field]
    for alias, name in pending:
        view = explore.views.get(alias)
        if view is None or name not in view.fields:
            return None
        if (alias, name) not in found:
            found[alias, name] = view.fields[name]
            for each in view.references.get(view.fields[name], ()):
                if each.is_in_sql or each.parameter in ("filters", "field"):
                    pending.append((alias if each.view in ("", view.name) else each.view, each.name))
    return found
