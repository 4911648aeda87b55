"""The SQL that does not follow the warehouse by itself: people's, and what rules and templates have written."""

from collections.abc import Collection, Iterator

from lookgen.analysis.lineage.sites import Site, sites_in
from lookgen.analysis.lineage.snippets import OWN_TABLE
from lookgen.analysis.lineage.state import State
from lookgen.record import is_generated


def written_sites(state: State, paths: Collection[str]) -> Iterator[Site]:
    """In those files. SQL that may mean something else in another model comes once for each."""
    for site in sites_in(state.project, paths, state.snippets):
        if not _is_an_orphan(site):
            reads = (read for trace in site.snippet.traces for read in trace.reads)
            is_own = not site.snippet.views and all(read.path.startswith((OWN_TABLE, "_looker_")) for read in reads)
            yield from [site] if is_own else site.in_each_model


def is_peoples(site: Site) -> bool:
    return not is_generated(site.snippet.node.source.text)


def _is_an_orphan(site: Site) -> bool:
    """Whether it is a field with no SQL in a refinement of a generated view. Lint reports one whose column is gone."""
    view = site.view
    is_refining = view and view.record and view.block.get("sql_table_name") == view.record.sql_table_name
    return bool(is_refining) and site.snippet.node.children is not None
