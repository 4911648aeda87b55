"""Prints what `show` found, as LookML with the origin of each line beside it."""

from collections.abc import Iterator

from lookgen.result.items import Described

_WIDEST = 64


def as_lookml(described: Described) -> str:
    about = [f"In model {', '.join(described.models)}." if described.models else "In no model."]
    if described.tables:
        about.append(f"It reads {', '.join(described.tables)}.")
    lines = list(_lines(described, ""))
    width = min(max(len(text) for text, _ in lines), _WIDEST)
    return "\n".join(
        [f"# {' '.join(about)}", *(f"{text:{width}}  # {origin}" if origin else text for text, origin in lines)]
    )


def _lines(block: Described, indent: str) -> Iterator[tuple[str, str]]:
    yield f"{indent}{block.kind}: {f'{block.name} ' if block.name else ''}{{", ", ".join(block.places)
    for parameter in block.parameters:
        # A comment within SQL would be part of it, so the origin follows its end.
        *first, last = f"{indent}  {parameter.name}: {parameter.text}".split("\n")
        yield from ((line, "") for line in first)
        yield last, f"{parameter.place}:{parameter.line}" if parameter.place else "default"
    for inner in block.blocks:
        if not indent:
            yield "", ""
        yield from _lines(inner, indent + "  ")
    yield indent + "}", ""
