"""Lets renamed fields go on answering to their earlier names, which saved dashboards still use."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from lookgen.lookml.editing import Edit, set_parameters, statements
from lookgen.lookml.tree import Node
from lookgen.lookml.vocabulary import FIELD_KEYS
from lookgen.settings.options import TableOptions


def renamed_in(options: TableOptions, array_view: str) -> dict[str, str]:
    """Picks the renamed fields of one array's view or, given no name, those of the table's own view."""
    parted = ((old.rpartition("."), new) for old, new in (options.renamed or {}).items())
    return {old: new for (view, _, old), new in parted if view == array_view}


def alias_edits(views: Sequence[Node], renamed: Mapping[str, str]) -> Iterator[Edit]:
    earlier = defaultdict(list)
    for old, new in sorted(renamed.items()):
        earlier[new].append(old)
    for field in (node for view in views for node in view.children or () if node.key in FIELD_KEYS):
        if field.value in earlier:
            yield from set_parameters(field, statements({"alias": tuple(earlier[field.value])}))
