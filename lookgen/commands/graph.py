import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from lookgen.analysis.resolve.objects import Explore
from lookgen.commands.running import public
from lookgen.errors import SettingsError
from lookgen.project.local import resolve_folder
from lookgen.result import Outcome, Result
from lookgen.selection import glob_matches
from lookgen.settings import values
from lookgen.settings.layers import project_folder
from lookgen.text import listed


@public
def graph(
    *, config: str | Path | None = None, project: str | Path | None = None, explores: str | Sequence[str] = ()
) -> Result:
    """The project's explores and their joins. The result's summary is a Mermaid diagram."""
    resolved, _ = resolve_folder(project_folder(config, project))
    globs = values.names(explores, "explores") or ("*",)
    chosen = [each for each in resolved.whole.explores if any(glob_matches(g, each.name) for g in globs)]
    if not chosen:
        raise SettingsError(f"no explore matches {listed(globs)}. `lookgen generate --explores` writes some.")
    lines = [
        line for number, each in enumerate(sorted(chosen, key=lambda each: each.name)) for line in _lines(number, each)
    ]
    return Result(Outcome.PASSED, "\n".join(["flowchart LR", *lines]), counts={"explores": len(chosen)})


def _lines(number: int, explore: Explore) -> Iterator[str]:
    nodes = {alias: f"e{number}_{place}" for place, alias in enumerate(explore.view_names)}
    yield f'  subgraph e{number} ["{_text(explore.name)}"]'
    for alias, view in explore.view_names.items():
        name = f"{alias}: {view}" if view != alias else alias
        yield f'    {nodes[alias]}["{_text(name)}"]'
    for join in explore.block.each("join"):
        parent = next(iter(explore.joined_to(join)), explore.base)
        yield f"    {nodes[parent]} -->|{_text(join.get('relationship') or 'many_to_one')}| {nodes[join.name]}"
    yield "  end"


def _text(name: str) -> str:
    return re.sub(r"[^\w: ]", " ", name)
