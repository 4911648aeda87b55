"""Compares the lists of fields that decide a query, since a set or a group in one may come to stand for others."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import Explore
from lookgen.analysis.resolve.project import ResolvedProject, with_heirs
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import SELECTING_LISTS, WATCHING_LISTS
from lookgen.lookml.tree import Node
from lookgen.plumbing.text import contrasted
from lookgen.result.changes import Change, ChangeKind


def lists_that_differ(old: ResolvedProject, new: ResolvedProject, views: Collection[str]) -> list[Change]:
    """Reports the lists that read as they did, but name other fields. `views` are those that may have changed."""
    found: dict[Change, list[str]] = {}
    changed = [name for name in views if name in old.sources.plain_paths or ("view", name) in old.whole.statements]
    explores = sorted(new.may_join(changed))
    if not explores:
        return []
    # Asking spares the parse of every view of every explore, in a project that has no such list.
    paths = new.sources.mentioning(("required_fields", "aggregate_table", *WATCHING_LISTS), new.paths)
    listing = with_heirs({name for path in paths for name in new.sources.declares(path)}, new)
    pairs = [(name, old.models[name], model) for name, model in new.models.items() if name in old.models]
    pairs += [("", old.whole, new.whole)] if not new.models else []
    for name, before, after in pairs if listing else ():
        for explore in (each for each in explores if ("explore", each) in after.statements):
            for change in _of_explore(explore, before, after, listing):
                found.setdefault(change, []).append(name)
    return [replace(change, models=tuple(dict.fromkeys(filter(None, models)))) for change, models in found.items()]


def _of_explore(name: str, before: Model, after: Model, listing: set[tuple[str, str]]) -> Iterator[Change]:
    old, new = before.explore(name), after.explore(name)
    if old is None or new is None:
        return
    had = {(subject, node.key): node for subject, _, node in _lists(old, listing)}
    for subject, home, node in _lists(new, listing):
        items, earlier = [item.value for item in node.listed], had.get((subject, node.key))
        if earlier is None or items != [item.value for item in earlier.listed]:
            continue
        if node.key == "required_fields" and not any("." in item or "ALL_FIELDS" in item for item in items):
            continue  # the view's own comparison can tell
        meant, means = old.named_by(items, home), new.named_by(items, home)
        # A new field is idle in a list that Looker only watches.
        if (meant ^ means) & old.all_fields & new.all_fields if node.key in WATCHING_LISTS else meant != means:
            texts = [f"[{', '.join(sorted(each))}]" for each in (meant, means)]
            change = Change(
                ChangeKind.PARAMETER_CHANGED,
                f"{subject}: {node.key} {contrasted(texts[0], texts[1])}",
                parameter=node.key,
            )
            yield change.at(node, *texts)


def _lists(explore: Explore, listing: set[tuple[str, str]]) -> Iterator[tuple[str, str, Node]]:
    """Yields each list of fields, after what has it and the alias that its bare names belong to."""
    blocks: list[tuple[str, str, Block]] = []
    if ("explore", explore.name) in listing:
        subject = f"explore {explore.name}"
        blocks += [
            (subject, explore.base, each) for each in (explore.block, *explore.block.each("conditionally_filter"))
        ]
        for roll_up in explore.block.each("aggregate_table"):
            queries = [*roll_up.each("query"), *(Block([node]) for node in roll_up.repeated.get("query", ()))]
            blocks += [(f"{roll_up} of {subject}", explore.base, query) for query in queries]
    for alias, name in explore.view_names.items():
        if ("view", name) in listing and (view := explore.find_view(name)):
            blocks += [(f"{alias}.{field.name}", alias, field) for field in view.field_blocks]
    for subject, home, block in blocks:
        yield from (
            (subject, home, node)
            for key, node in block.parameters.items()
            if key in (*SELECTING_LISTS, *WATCHING_LISTS)
        )
