"""Looker does not hand a dimension's grants on to the fields that are made from it, so lookgen does."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lookgen.catalog import ColumnRef
from lookgen.generation.views.leaves import Leaf


def add_refined_grants(leaves: Sequence[Leaf], by_field: Mapping[str, tuple[str, ...]]) -> None:
    """Hands on the grants that refinements put on this view's dimensions, which `by_field` holds, to their readers."""
    by_column = {leaf.column.name: by_field[leaf.claim.name] for leaf in leaves if leaf.claim.name in by_field}
    for leaf in leaves if by_column else ():
        sources = [part.name for part in leaf.column.expression if isinstance(part, ColumnRef)]
        sources += (column for column in by_column if leaf.column.name.startswith(f"{column}."))
        if handed_on := {grant for column in sources for grant in by_column.get(column, ())}:
            _require(leaf, handed_on)
        if own := by_column.get(leaf.column.name):
            leaf.options = replace(leaf.options, refined_grants=own)


def add_grants_of_paths(leaves: Sequence[Leaf]) -> None:
    """Gives a JSON column, and what is computed from it, the grants of all the paths that it shows."""
    for whole in (leaf for leaf in leaves if leaf.within):
        if grants := {grant for leaf in whole.within for grant in leaf.options.grants}.difference(whole.options.grants):
            _require(whole, grants)


def _require(leaf: Leaf, grants: set[str]) -> None:
    required = tuple(sorted(grants.union(leaf.options.grants)))
    leaf.options = replace(leaf.options, parameters={**leaf.options.parameters, "required_access_grants": required})
