"""Keeps a field that has no SQL from looking like the refinement of a generated field that has gone."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from lookgen.adoption.rewriting import rewritten
from lookgen.analysis.lint.faults import Subject
from lookgen.analysis.lint.project import lint_files
from lookgen.analysis.resolve import defaults
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject, with_heirs
from lookgen.lookml.editing import Edit, insertion
from lookgen.lookml.tree import Node

_ORPHANED = "orphaned-refinement"

Additions = Mapping[tuple[str, str, int], Collection[str]]  # statements or a comment, by a block's key, name and line


def stub_additions(adopted: Collection[str], after: ResolvedProject) -> dict[str, Additions]:
    """Works out what to add in each file. The fields of an adopted view's own block have their SQL by now."""
    family = {name for _, name in with_heirs({("view", name) for name in adopted}, after)}
    layered = (view for name in sorted(family) if (view := after.whole.view(name)) and len(view.block.layers) > 2)
    paths = {layer.path for view in layered for layer in view.block.layers if layer.name == view.name}
    found: defaultdict[str, defaultdict[tuple[str, str, int], set[str]]] = defaultdict(lambda: defaultdict(set))
    for fault in lint_files(after, sorted(paths.difference(after.sources.records))).faults:
        if fault.code == _ORPHANED and fault.subject.name in family:
            for view in filter(None, (model.view(fault.subject.name) for model in after.models_of(fault.path))):
                for node, addition in _additions(view, fault.subject, family, after):
                    found[node.path][node.key, node.value, node.line].add(addition)
    return dict(found)


def _additions(
    view: View, field: Subject, family: Collection[str], after: ResolvedProject
) -> Iterator[tuple[Node, str]]:
    """Spells out the SQL that Looker assumes, but never in a parent that other views may extend too."""
    block = view.block.blocks.get((field.part_key, field.part))
    if block is None:
        return
    sql = None if "sql" in block.parameters else defaults.of_field(block, view).get("sql")
    layers = [each for each in view.block.layers if each.name in family and each.path not in after.sources.records]
    own = next((node for layer in layers for node in layer.children or () if node in block.layers), None)
    if not sql:
        yield block.layers[0], f"# lookgen: ignore {_ORPHANED}"
    elif own:
        yield own, f"sql: {sql} ;;"
    elif layers:
        yield layers[0], f"{block.key}: {block.name} {{ sql: {sql} ;; }}"


def with_additions(content: bytes, additions: Additions) -> bytes:
    def edits(nodes: Sequence[Node]) -> Iterator[Edit]:
        for block in (each for view in nodes for each in (view, *(view.children or ()))):
            for addition in additions.get((block.key, block.value, block.line), ()):
                yield _comment(block, addition) if addition.startswith("#") else insertion(block, addition)

    return rewritten(content, edits)


def _comment(block: Node, comment: str) -> Edit:
    """Puts it on the block's first line, where it covers the whole block."""
    ends_the_line = block.source.text[block.value_start] in "\r\n"
    return Edit(block.value_start, block.value_start, f" {comment}" + "\n" * (not ends_the_line))
