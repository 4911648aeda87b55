"""The warehouse's tables that a view reads, through any number of derived tables."""

from lookgen.analysis.lineage.snippets import Snippets
from lookgen.analysis.lineage.tracing import FILLER, OF_VIEW, OWN_TABLE
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import View


def upstream_tables(view: View, model: Model) -> list[str] | None:
    """Lists the tables that a view reads in the end, or gives None if some SQL on the way cannot be parsed."""
    tables: set[str] = set()
    seen, pending = {view.name}, [view]
    while pending:
        view = pending.pop()
        traces = [trace for snippet in Snippets(None).of_table(view) for trace in snippet.traces]
        if any(trace.unparsed for trace in traces):
            return None
        read = [name for each in traces for name, _ in each.tables]
        tables.update(".".join(name).replace(FILLER, "*") for name in read if name[0] != OF_VIEW)
        names = {name[-1] for name in read if name[0] == OF_VIEW}
        for source in view.derived_table.each("explore_source") if view.derived_table else ():
            if explore := model.explore(source.name):
                names.update(explore.view_names.values())
        pending += filter(None, map(model.view, names - seen))
        seen |= names
    return sorted(tables - {OWN_TABLE, "*"})
