"""Writes includes into people's files."""

from collections.abc import Sequence

from lookgen.lookml.editing import Edit
from lookgen.lookml.escape import in_quotes
from lookgen.lookml.parser import parse
from lookgen.project.editing.drafts import Draft


def include_of(path: str) -> str:
    return f'include: "{in_quotes(f"/{path}")}"'


def include(draft: Draft, path: str, others: Sequence[str]) -> None:
    """Includes the other files after the includes that the file starts with, or else at its top."""
    if others:
        nodes = parse(text := draft.text(path))
        first_other = next(place for place, node in enumerate(nodes) if node.key != "include")
        end = text.find("\n", nodes[first_other - 1].end, nodes[first_other].start) + 1 if first_other else 0
        draft.edit(path, [Edit(end, end, "".join(f"{include_of(each)}\n" for each in others) + "\n" * (not end))])
