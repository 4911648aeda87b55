"""Checks LookML against the table of the language: each file's words, and each resolved block's parameters."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache, reduce
from typing import NamedTuple

from lookgen.analysis.lint.faults import Fault, LintReport, Subject
from lookgen.analysis.lint.lookup import Lookup
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.analysis.resolve.sources import MANIFESTS, Sources
from lookgen.findings import Severity
from lookgen.lookml.blocks import Block, field_names
from lookgen.lookml.grammar import Grammar
from lookgen.lookml.language import BLOCKS
from lookgen.lookml.slips import Slip, clashes_in, slips_in
from lookgen.lookml.tree import Node
from lookgen.plumbing.text import either


def check_file(path: str, lookup: Lookup) -> None:
    check_words(path, lookup.project.sources, lookup.report)


def check_view(view: View, lookup: Lookup) -> None:
    _check(view.block, Subject("view", view.name), lookup.report, view.is_open)


def check_explore(explore: Explore, lookup: Lookup) -> None:
    _check(explore.block, Subject("explore", explore.name), lookup.report, explore.is_open)


def check_words(path: str, sources: Sources, report: LintReport) -> None:
    """Checks each line of a file where it is written, and so only once, whatever includes or extends it."""
    if path in sources.dashboards:
        return
    kind = "manifest" if path.rpartition("/")[2] in (*MANIFESTS, "marketplace_lock.lkml") else "model"
    nodes, seen = sources.nodes(path), Counter[tuple[Subject, str]]()
    for slip in (*slips_in(nodes, kind), *clashes_in(nodes, kind)):
        subject = reduce(Subject.entering, slip.within, Subject("file", path))
        seen[subject, slip.word] += 1
        _add(slip, subject, seen[subject, slip.word], report)
    for node in nodes:  # those that nothing refines or extends
        if node.children is not None and node.key in BLOCKS[kind].parameters and node.key not in ("view", "explore"):
            _check(Block([node]), Subject(node.key, node.name), report)


def _check(block: Block, subject: Subject, report: LintReport, is_open: bool = False, place: int = 0) -> None:
    """Reports what a block lacks, and what does not go with its type. An open one may have more in another project."""
    if (grammar := BLOCKS.get(block.key)) is None:
        return
    for slip in (
        () if is_open or (block.key == "join" and block.node.is_refinement) else _slips_of_block(block, grammar)
    ):
        orphan = Fault("orphaned-refinement", subject, f"{subject.name}.{subject.part}", slip.node.path)
        if orphan not in report.faults:  # which says why it lacks so much
            _add(slip, subject, place, report)
    for inner in block.blocks.values():
        if inner.key in grammar.parameters and (inner.blocks or inner.repeated or _misfits_of(inner)):
            _check(inner, subject if subject.part else subject.within(inner), report, is_open, place)
    for key, nodes in block.repeated.items():  # each of these is whole as it is written
        for index, node in enumerate(nodes):
            if node.children is not None and key in grammar.parameters:
                _check(Block([node]), subject, report, False, index)


class _Misfits(NamedTuple):
    lacking: str
    unfit: frozenset[str]  # parameters that do not go with the type
    has_needless_sql: bool
    unaccompanied: tuple[tuple[str, str], ...]  # each parameter that lacks another, with that
    may_be_on_several: bool


def _misfits_of(block: Block) -> _Misfits | None:
    inner = frozenset(key for key, _ in block.blocks) if block.blocks else ()
    return _misfits(block.key, block.get("type"), inner, *block.parameters, *block.repeated)


@lru_cache(maxsize=4096)
def _misfits(kind: str, type_name: str, inner: Collection[str], *keys: str) -> _Misfits | None:
    """Works out what does not fit in a block. It is cached, as most have the type and the keys of an earlier one."""
    if (grammar := BLOCKS.get(kind)) is None:
        return None
    type_name, given = type_name or grammar.default_type, {*keys, *inner}
    needs = grammar.needs or grammar.needs_by_type.get(type_name, ())
    found = _Misfits(
        " and ".join(either(group) for group in needs if given.isdisjoint(group)),
        frozenset(key for key in keys if key in grammar.only_for and not grammar.fits(key, type_name)),
        "sql" in keys and type_name in grammar.without_sql,
        tuple(
            (key, either(group))
            for key in sorted(given)
            for group in grammar.needs_beside.get(key) or grammar.idle_without.get(key, ())
            if given.isdisjoint(group)
        ),
        not given.isdisjoint(grammar.only_on_one),
    )
    return found if any(found) else None


def _slips_of_block(block: Block, grammar: Grammar) -> list[Slip]:
    if (misfits := _misfits_of(block)) is None:
        return []
    type_name = block.get("type") or grammar.default_type
    found = []
    if lacking := misfits.lacking:
        typed = None if grammar.needs else block.parameters.get("type")
        node, message = typed or block.layers[0], f"{block}{f' of type {type_name}' * bool(typed)} needs {lacking}"
        found.append(Slip("missing-parameter", node, block.key, lacking, message, is_sure=not grammar.is_lenient))
    found += _unfit(block, misfits.unfit, grammar, type_name)
    found += _unaccompanied(block, misfits.unaccompanied, grammar)
    found += _on_several(block, grammar)
    if misfits.has_needless_sql and not _is_retyped(block, sql := block.parameters["sql"]):
        message = f"{block} is of type {type_name}, which has no use for sql"
        found.append(Slip("unfit-parameter", sql, "sql", "sql", message, is_sure=False))
    # A faulty word has its own finding, and may be the very thing that is missed.
    own = (node for layer in block.layers for node in layer.children or ())
    return [] if found and any(not slip.within for slip in slips_in(own, block.key)) else found


def _unfit(block: Block, keys: Collection[str], grammar: Grammar, type_name: str) -> Iterator[Slip]:
    for node in (*block.parameters.values(), *(nodes[0] for nodes in block.repeated.values())):
        if node.key not in keys or node.items == []:
            continue
        types = grammar.only_for[node.key]
        fix = f"It goes with {either(types) if len(types) < 4 else f'types such as {types[0]}'}."
        if node.key in grammar.refused:
            message = f"{block} is of type {type_name}, which does not take {node.key}"
            yield Slip("unfit-parameter", node, node.key, node.key, message, fix)
        elif not _is_retyped(block, node):
            message = f"{block} is of type {type_name}, which has no use for {node.key}"
            yield Slip("unfit-parameter", node, node.key, node.key, message, fix, is_sure=False)


def _unaccompanied(block: Block, pairs: Iterable[tuple[str, str]], grammar: Grammar) -> Iterator[Slip]:
    for key, lacking in pairs:
        node, is_sure = block.parameters.get(key) or block.node, key in grammar.needs_beside
        if node.value != "no" and node.items != []:
            message = f"{key} {'needs' if is_sure else 'does nothing without'} {lacking}"
            yield Slip("missing-parameter", node, key, lacking, message, is_sure=is_sure)


def _on_several(block: Block, grammar: Grammar) -> Iterator[Slip]:
    for key, listing in grammar.only_on_one.items():
        if block.get(key) == "yes" and len(field_names(block)) > 1:
            message = f"{block} makes several fields, so it cannot have {key}"
            fix = f"Put that on a dimension of its own, or list one of the {listing}."
            yield Slip("unfit-parameter", block.parameters[key], key, key, message, fix)


def _is_retyped(block: Block, parameter: Node) -> bool:
    """Whether a later layer has changed the type.

    That layer cannot take away a parameter that went with the old one.
    """
    last = next(each for each in reversed(block.layers) if each.get("type") or parameter in (each.children or ()))
    return parameter not in (last.children or ())


def _add(slip: Slip, subject: Subject, count: int, report: LintReport) -> None:
    """Reports a slip. `count` tells apart those that are alike within one subject."""
    fault = Fault(slip.code, subject, f"{count} {slip.key} {slip.word}")
    report.add(fault, slip.node, slip.message, slip.fix, severity=Severity.ERROR if slip.is_sure else Severity.WARNING)
