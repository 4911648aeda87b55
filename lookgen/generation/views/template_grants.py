"""A user's template may make a field from any column, and only its text tells which."""

from collections.abc import Iterator, Sequence

from lookgen.generation.views.leaves import Leaf
from lookgen.lookml.blocks import Block, field_names
from lookgen.lookml.editing import Edit, set_parameters, statements
from lookgen.lookml.references import references_in
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import FIELD_KEYS

_GRANTS = "required_access_grants"


def missing_grants(nodes: Sequence[Node], leaves: Sequence[Leaf]) -> Iterator[Edit]:
    """Gives each field among a view's `nodes` the grants of all that it reads, however indirectly."""
    guarded = {leaf.claim.name: leaf for leaf in leaves if leaf.options.grants}
    fields = [Block([node]) for node in nodes if guarded and node.key in FIELD_KEYS and node.children is not None]
    readers: dict[str, list[Block]] = {}
    pending: list[tuple[Block, str]] = []
    for field in fields:
        for node in (each for each in field.walk() if each.key != "drill_fields"):
            for each in references_in(node):
                readers.setdefault(each.name, []).append(field)
        sql = field.get("sql")
        pending += ((field, grant) for leaf in guarded.values() if leaf.sql in sql for grant in leaf.options.grants)
        pending += ((field, grant) for grant in field.items(_GRANTS))
    needed: dict[Block, set[str]] = {field: set() for field in fields}
    while pending:
        field, grant = pending.pop()
        if grant not in needed[field]:
            needed[field].add(grant)
            pending += ((reader, grant) for name in field_names(field) for reader in readers.get(name, ()))
    for field, grants in needed.items():
        own = guarded.get(field.node.value)  # which its refinement guards
        if grants.difference(field.items(_GRANTS), own.options.refined_grants if own else ()):
            yield from set_parameters(field.node, statements({_GRANTS: tuple(sorted(grants))}))
