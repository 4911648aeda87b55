"""Lists the explores and dashboards that are exposures, each with what it reads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from urllib.parse import quote

from lookgen.analysis.lineage.explores import ExploreReads, TablesRead
from lookgen.analysis.lineage.state import State
from lookgen.analysis.resolve.model import Model
from lookgen.errors import GaveUpError, LookgenError
from lookgen.exposing.models import DbtModels
from lookgen.findings import Finding, Severity
from lookgen.looker.content import AskedQuery
from lookgen.looker.instance import Looker
from lookgen.lookml.dashboard import fields_in, items_of
from lookgen.lookml.escape import unescaped
from lookgen.lookml.spelling import title
from lookgen.lookml.tree import Node
from lookgen.plumbing.text import listed, one_line
from lookgen.result.items import DbtExposure


class LookerContent:
    """Lists explores and dashboards as exposures. `owner` stands for whoever Looker does not name."""

    def __init__(self, state: State, dbt: DbtModels, looker: Looker, owner: dict[str, str]) -> None:
        self._project, self._reads = state.project, ExploreReads(state)
        self._dbt, self._looker, self._owner = dbt, looker, owner
        # A project with no model is there to be imported, and then all of it may be used.
        self._models = self._project.models or {"": self._project.whole}
        self.findings: list[Finding] = []

    def explores(self) -> Iterator[DbtExposure]:
        for model_name, model in self._models.items():
            for explore in model.explores:
                if explore.is_defined and not model.is_abstract("explore", explore.name):
                    yield DbtExposure(
                        name=_name("explore", model_name, explore.name),
                        label=unescaped(explore.block.get("label")) or title(explore.name),
                        type="analysis",
                        description=unescaped(explore.block.get("description")),
                        url=self._url(f"explore/{quote(model_name)}/{quote(explore.name)}") if model_name else "",
                        owner=self._owner,
                        depends_on=self._dbt.references(self._reads.of_explore(explore, model)),
                    )

    def lookml_dashboards(self) -> Iterator[DbtExposure]:
        for model_name, model in self._models.items():
            for name in model.names("dashboard"):
                if name and not model.is_abstract("dashboard", name):
                    layers = _with_parents(name, model)
                    yield DbtExposure(
                        name=_name("dashboard", model_name, name),
                        label=_last(layers, "title") or title(name),
                        type="dashboard",
                        description=_last(layers, "description"),
                        url=self._url(f"dashboards/{quote(model_name)}::{quote(name)}") if model_name else "",
                        owner=self._owner,
                        depends_on=self._references(_queries_in(layers, model_name)),
                    )
        project = self._project
        own = project.sources.dashboards.intersection(project.paths) if project.models else ()
        if unseen := sorted(path for path in own if not project.is_in_a_model(path)):
            message = f"no model includes {listed(unseen)}, so Looker has no such dashboard, and it is no exposure"
            self.findings.append(Finding("file-not-included", message, severity=Severity.NOTE))

    def saved_dashboards(self) -> Iterator[DbtExposure]:
        """Yields only the saved dashboards that query this project or its models, since one Looker serves many."""
        for saved in self._looker.saved_dashboards():
            references = self._references(saved.queries)
            if references or any(query.model in self._project.models for query in saved.queries):
                yield DbtExposure(
                    name=_name("dashboard", saved.page.id),
                    label=saved.page.title,
                    type="dashboard",
                    description=saved.description,
                    url=saved.page.url,
                    owner=saved.owner or self._owner,
                    depends_on=references,
                )

    def _references(self, queries: Iterable[AskedQuery]) -> list[str]:
        by_explore: dict[tuple[str, str], AskedQuery] = {}
        for query in queries:
            had = by_explore.get((query.model, query.explore), query)
            together = replace(had, names=had.names | query.names, is_cut_off=had.is_cut_off or query.is_cut_off)
            by_explore[query.model, query.explore] = together
        return self._dbt.references(set().union(*map(self._of_query, by_explore.values())))

    def _of_query(self, query: AskedQuery) -> TablesRead:
        model = self._models.get(query.model) or (None if query.saved_in else self._models.get(""))
        if model is None:
            return self._of_another_project(query) if query.saved_in else set()
        if (explore := model.explore(query.explore)) is None:
            return set()
        if query.is_cut_off:
            return self._reads.of_explore(explore, model)
        return self._reads.of_query(explore, model, sorted(query.names))

    def _of_another_project(self, query: AskedQuery) -> TablesRead:
        """Gives the tables of all our views in another project's explore, whose joins are not known."""
        try:
            names = set(self._looker.views_of(self._project, query.model, query.explore).values())
        except GaveUpError:
            raise
        except LookgenError as error:
            message = f"a dashboard of another project may be missing: {one_line(str(error)).rstrip('.')}"
            self.findings.append(Finding("exposure-incomplete", message))
            return set()
        whole = self._project.whole
        views = (whole.view(name) for name in (whole.names("view") if names else ()) if name.lower() in names)
        return set().union(*(self._reads.of_view(view, whole) for view in views if view))

    def _url(self, path: str) -> str:
        return self._looker.address and f"{self._looker.address}/{path}"


def _name(kind: str, *parts: str) -> str:
    return f"looker_{kind}_{'__'.join(filter(None, parts))}"


def _last(layers: Iterable[Node], key: str) -> str:
    return next(filter(None, (layer.get(key) for layer in reversed(list(layers)))), "")


def _with_parents(dashboard: str, model: Model) -> list[Node]:
    """Lists a dashboard's definition after those of the dashboards that it extends."""
    names, layers = [dashboard], list[Node]()
    for name in names:
        own = model.declarations("dashboard", name)
        parents = (item.value for node in own for extends in node.each("extends") for item in extends.listed)
        names += (parent for parent in parents if parent not in names)
        layers[:0] = own
    return layers


def _queries_in(layers: list[Node], model: str) -> Iterator[AskedQuery]:
    """Yields a dashboard's queries. An element may give only what differs from its namesake in a parent."""
    parts: defaultdict[object, list[Node]] = defaultdict(list)
    for layer in layers:
        for key in ("elements", "filters"):
            seen = {""}  # within one dashboard, an element with no name or a repeated one stands by itself
            for part in items_of(layer, key):
                parts[part if part.get("name") in seen else (key, part.get("name"))].append(part)
                seen.add(part.get("name"))
    merged = ([query] for nodes in parts.values() for node in nodes for query in items_of(node, "merged_queries"))
    for nodes in (*parts.values(), *merged):
        names = frozenset(name.lower() for node in nodes for name, _ in fields_in(node))
        yield AskedQuery(_last(nodes, "model") or model, _last(nodes, "explore"), names)
