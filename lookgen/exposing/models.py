"""Finds the dbt model or source that a table is, and says how dbt refers to it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from lookgen.analysis.lineage.explores import TablesRead
from lookgen.analysis.lineage.tables import folded, is_pattern, is_same_table, names_of, spelled
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.artifacts.dbt import built_nodes, own_package, table_of
from lookgen.artifacts.dbt_files import Manifest, read_artifact
from lookgen.catalog.environments import Environment, Environments
from lookgen.findings import Finding, Severity
from lookgen.plumbing.text import counted, listed
from lookgen.warehouse.trace import Parts


class DbtModels:
    def __init__(self, folder: Path, project: ResolvedProject, environments: tuple[Environment, ...]) -> None:
        manifest, moved = read_artifact(folder, Manifest), Environments(environments, str)
        self._nodes, self._package = built_nodes(manifest), own_package(manifest)
        self._by_last_part: defaultdict[str, list[tuple[Parts, str]]] = defaultdict(list)
        for id_, node in self._nodes.items():
            self._add([folded(moved.name(table_of(node)))], id_)
        # A generated view knows its model, whichever target the manifest is from.
        for record in project.sources.generated_views.values():
            if record.id in self._nodes and not record.array:
                self._add(names_of(record, project.sources.constants()), record.id)
        self._ids_of = cache(self._find)
        self._unknown: set[str] = set()
        self._private: set[str] = set()

    def references(self, tables: TablesRead) -> list[str]:
        """Gives the `ref` or `source` of each table that dbt knows."""
        self._unknown.update(spelled(table) for table, is_sure in tables if is_sure and not self._ids_of(table))
        ids = {id_ for table, _ in tables for id_ in self._ids_of(table)}
        private = {id_ for id_ in ids if self._nodes[id_].access == "private"}
        self._private.update(self._nodes[id_].name for id_ in private)
        return sorted(map(self._reference, ids - private))

    def findings(self) -> Iterator[Finding]:
        """Tells what the references so far have left out."""
        if self._unknown:
            count = counted(len(self._unknown), "table")
            message = f"Looker reads {count} for which dbt has no model or source: {listed(sorted(self._unknown))}"
            fix = "Declare them as sources. If they are models, give production's manifest, or set `environments`."
            yield Finding("table-not-in-dbt", message, fix, severity=Severity.NOTE)
        if self._private:
            names = listed(sorted(self._private))
            message = f"dbt lets no exposure depend on a private model, so these are left out: {names}"
            yield Finding("model-private", message, "Looker reads them, so give them `access: protected`.")

    def _add(self, names: Iterable[Parts], id_: str) -> None:
        for name in filter(None, names):
            self._by_last_part[name[-1]].append((name, id_))

    def _find(self, table: Parts) -> set[str]:
        """Finds all the models and sources that a name may mean.

        A source that is also a model's table is that model.
        """
        parts = list(self._by_last_part) if is_pattern(table[-1]) else [table[-1]]
        found = [pair for part in parts for pair in self._by_last_part.get(part, ()) if is_same_table(table, pair[0])]
        built = {name for name, id_ in found if not self._nodes[id_].source_name}
        return {id_ for name, id_ in found if not (self._nodes[id_].source_name and name in built)}

    def _reference(self, id_: str) -> str:
        node = self._nodes[id_]
        if node.source_name:
            return f"source({node.source_name!r}, {node.name!r})"
        package = "" if node.package_name == self._package else f"{node.package_name!r}, "
        version = "" if node.version is None else f", v={node.version!r}"
        return f"ref({package}{node.name!r}{version})"
