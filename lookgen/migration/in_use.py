"""Finds the tables that a project's views read, so that no model replaces one. It errs towards too many."""

import re
from collections.abc import Iterator

from lookgen.analysis.lineage.snippets import Snippets, words_in
from lookgen.analysis.lineage.tables import folded
from lookgen.analysis.lineage.tracing import OF_VIEW
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View
from lookgen.lookml.blocks import Block
from lookgen.warehouse.trace import Parts


def handwritten_views(whole: Model) -> list[str]:
    """Names the views that people's files define or refine."""
    generated = whole.sources.generated_views
    return [
        name
        for name in whole.names("view")
        if name not in generated or ("view", name) in whole.statements or len(whole.plain_paths(name)) > 1
    ]


def tables_in_use(whole: Model, stems: tuple[str, ...]) -> Iterator[tuple[Parts, str]]:
    """Yields the tables whose names may start with one of the stems, each with a view that reads it."""
    records = whole.sources.generated_views.values()
    yield from ((folded(each.table), each.view) for each in records if each.table.table.lower().startswith(stems))
    snippets = Snippets(None)
    for name in handwritten_views(whole):
        for layer in whole.declarations("view", name):  # each by itself, since models may see different ones
            view = View(name, Block([layer]), is_open=True)
            for snippet in (
                each for each in snippets.of_table(view) if any(word.startswith(stems) for word in each.words)
            ):
                for trace in snippet.traces:
                    yield from ((folded(table), name) for table, _ in trace.tables if table[0] != OF_VIEW)
                    yield from (((word,), name) for sql, _ in trace.unparsed for word in words_in(sql))


def bare(sql: str) -> str:
    return re.sub(r'["`]', "", sql).strip().lower()
