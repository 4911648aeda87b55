"""Keeps a field that has no SQL from looking like the refinement of a generated field that has gone."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from lookgen.analysis.lint.faults import Subject
from lookgen.analysis.lint.project import lint_files
from lookgen.analysis.resolve import defaults
from lookgen.analysis.resolve.objects import View
from lookgen.analysis.resolve.project import ResolvedProject, with_heirs
from lookgen.lookml.blocks import has_own_sql
from lookgen.lookml.editing import Edit, insertion
from lookgen.lookml.tree import Node

_ORPHANED = "orphaned-refinement"


def stub_edits(adopted: Collection[str], after: ResolvedProject) -> dict[str, set[Edit]]:
    """Gives the edits, by file, that keep the adopted views' fields from being reported as orphaned refinements."""
    family = {name for _, name in with_heirs({("view", name) for name in adopted}, after)}
    views = filter(None, map(after.whole.view, sorted(family)))
    suspects = (view for view in views if not all(map(has_own_sql, view.field_blocks)))
    paths = {layer.path for view in suspects for layer in view.block.layers if layer.name == view.name}
    found: defaultdict[str, set[Edit]] = defaultdict(set)
    for fault in lint_files(after, sorted(paths.difference(after.sources.records))).faults:
        if fault.code == _ORPHANED and fault.subject.name in family:
            for view in filter(None, (model.view(fault.subject.name) for model in after.models_of(fault.path))):
                for node, edit in _additions(view, fault.subject, family, after):
                    found[node.path].add(edit)
    return found


def _additions(
    view: View, field: Subject, family: Collection[str], after: ResolvedProject
) -> Iterator[tuple[Node, Edit]]:
    """Spells out the SQL that Looker assumes, but never in a parent that other views may extend too."""
    block = view.block.blocks.get((field.part_key, field.part))
    if block is None:
        return
    sql = None if "sql" in block.parameters else defaults.of_field(block, view).get("sql")
    layers = [each for each in view.block.layers if each.name in family and each.path not in after.sources.records]
    own = next((node for layer in layers for node in layer.children or () if node in block.layers), None)
    if not sql:
        yield block.layers[0], _comment(block.layers[0], f"# lookgen: ignore {_ORPHANED}")
    elif own:
        yield own, insertion(own, f"sql: {sql} ;;")
    elif home := next((each for each in layers if each.name == view.name), None):
        yield home, insertion(home, f"{block.key}: {block.name} {{ sql: {sql} ;; }}")


def _comment(block: Node, comment: str) -> Edit:
    """Adds a comment on a block's first line, where it covers the whole block."""
    ends_the_line = block.source.text[block.value_start] == "\n"
    return Edit(block.value_start, block.value_start, f" {comment}" + "\n" * (not ends_the_line))
