import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import Explore
from lookgen.catalog.selection import glob_matches
from lookgen.commands.running import public
from lookgen.errors import SettingsError
from lookgen.plumbing.text import listed, suggestion
from lookgen.project.local import models_named, resolve_folder
from lookgen.result import Outcome
from lookgen.result.kinds import GraphResult
from lookgen.settings import values
from lookgen.settings.layers import project_folder


class _Drawing(NamedTuple):
    """Holds all that the diagram shows of one explore."""

    name: str
    views: tuple[tuple[str, str], ...]  # each alias, with its view
    joins: tuple[tuple[str, str, str], ...]  # from an alias, by a relationship, to an alias


@public
def graph(
    explore: str | None = None,
    *,
    model: str | None = None,
    config: str | Path | None = None,
    project: str | Path | None = None,
    explores: str | Sequence[str] = (),
) -> GraphResult:
    """Draws one explore with its joins, or those that match `explores`, or else all, each as its model sees it.

    The result's summary is a Mermaid diagram.
    """
    resolved, _ = resolve_folder(project_folder(config, project))
    named = [] if explore is None else [values.trimmed(explore, "explore")]
    globs = [*named, *values.names(explores, "explores")] or ["*"]
    drawings = _drawings(models_named(resolved, model), globs)
    if model is None:
        drawn = {each.name for each in drawings}
        in_no_model = _drawings({"": resolved.whole}, globs)
        drawings |= {each: [] for each in in_no_model if each.name not in drawn}
    if not drawings:
        known = (resolved.models[model] if model else resolved.whole).names("explore")
        hint = suggestion(globs[0], known) if known else " `lookgen generate --explores` writes some."
        raise SettingsError(f"no explore{f' of model {model}' if model else ''} matches {listed(globs)}.{hint}")
    versions, lines = Counter(each.name for each in drawings), ["flowchart LR"]
    for number, drawing in enumerate(sorted(drawings, key=lambda each: each.name)):
        title = f"{drawing.name} in {' and '.join(drawings[drawing])}" if versions[drawing.name] > 1 else drawing.name
        lines += _lines(number, title, drawing)
    return GraphResult(Outcome.PASSED, "\n".join(lines), counts={"explores": len(drawings)})


def _drawings(models: Mapping[str, Model], globs: Sequence[str]) -> dict[_Drawing, list[str]]:
    """Draws each explore that matches, and names the models that see it in that way."""
    found: dict[_Drawing, list[str]] = {}
    for model_name, model in models.items():
        names = (name for name in model.names("explore") if any(glob_matches(glob, name) for glob in globs))
        for explore in filter(None, map(model.explore, names)):
            found.setdefault(_drawing(explore), []).append(model_name)
    return found


def _drawing(explore: Explore) -> _Drawing:
    joins = (
        (next(iter(explore.joined_to(join)), explore.base), join.get("relationship") or "many_to_one", join.name)
        for join in explore.block.each("join")
    )
    return _Drawing(explore.name, tuple(explore.view_names.items()), tuple(joins))


def _lines(number: int, title: str, drawing: _Drawing) -> Iterator[str]:
    nodes = {alias: f"e{number}_{place}" for place, (alias, _) in enumerate(drawing.views)}
    yield f'  subgraph e{number} ["{_text(title)}"]'
    for alias, view in drawing.views:
        name = f"{alias}: {view}" if view != alias else alias
        yield f'    {nodes[alias]}["{_text(name)}"]'
    for parent, relationship, alias in drawing.joins:
        yield f"    {nodes[parent]} -->|{_text(relationship)}| {nodes[alias]}"
    yield "  end"


def _text(name: str) -> str:
    return re.sub(r"[^\w: ]", " ", name)
