"""Edits a LookML file as it was saved, whatever its line endings, byte order mark or stray bytes."""

import re
from collections.abc import Callable, Iterable, Sequence

from lookgen.lookml.editing import Edit, edited
from lookgen.lookml.escape import in_quotes
from lookgen.lookml.parser import parse
from lookgen.lookml.tree import Node

_BYTE_ORDER_MARK = "\ufeff"


def rewritten(content: bytes, edits_of: Callable[[Sequence[Node]], Iterable[Edit]]) -> bytes:
    """Applies the edits that `edits_of` makes of the file's statements. Their lines get the file's own ending."""
    whole = content.decode(errors="surrogateescape")
    text = whole.removeprefix(_BYTE_ORDER_MARK)
    newline = "\r\n" if "\r\n" in text else "\n"
    nodes = parse(re.sub(r"\r(?!\n)", "\n", text))  # a lone carriage return ends a line too, and every position stays
    edits = (each._replace(text=re.sub(r"\r?\n", newline, each.text)) for each in edits_of(nodes))
    return (whole[: len(whole) - len(text)] + edited(text, edits)).encode(errors="surrogateescape")


def include_of(path: str) -> str:
    return f'include: "{in_quotes(f"/{path}")}"'


def including(content: bytes, paths: Sequence[str]) -> bytes:
    """Includes those files after the includes that the file starts with, or else at its top."""

    def edits(nodes: Sequence[Node]) -> Iterable[Edit]:
        first_other = next(place for place, node in enumerate(nodes) if node.key != "include")
        text = nodes[0].source.text
        end = text.find("\n", nodes[first_other - 1].end, nodes[first_other].start) + 1 if first_other else 0
        yield Edit(end, end, "".join(f"{include_of(path)}\n" for path in paths) + "\n" * (not end))

    return rewritten(content, edits) if paths else content
