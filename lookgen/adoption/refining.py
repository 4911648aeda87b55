"""Turns a hand-written view into a refinement, or an heir, of a generated one."""

from collections.abc import Iterator

from lookgen.adoption.decisions import Decisions
from lookgen.lookml.editing import Edit, insertion, removal
from lookgen.lookml.tree import Form, Node


def refining(view: Node, decisions: Decisions) -> Iterator[Edit]:
    if not decisions.extends:
        name = view.source.text.index(view.value, view.start + len(view.key))
        yield Edit(name, name, "+")
    for block in (view, *(node for node in view.children or () if node.children is not None)):
        part, children = (block.key, block.value), block.children or ()
        keys = decisions.needless.get(part)
        needless = [node for node in children if keys and node.key in keys and _says_no_more(node)]
        gained = decisions.gained.get(part, ())
        is_emptied = keys is not None and len(needless) == len(children) and not (gained or _has_comment(block))
        if is_emptied and block is not view:
            yield removal(block)
            continue
        yield from map(removal, needless)
        yield from (insertion(block, statement) for statement in gained)


def _says_no_more(node: Node) -> bool:
    """Whether a parameter has no comment and no constant. A constant may be given another value later."""
    return not _has_comment(node) and "@{" not in node.source.text[node.start : node.end]


def _has_comment(node: Node) -> bool:
    return "--" in node.value or "/*" in node.value if node.form is Form.RAW else any(node.comments())
