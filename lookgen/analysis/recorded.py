"""Generated files as nodes, built from their records, with no parse."""

from lookgen.analysis.node import Node
from lookgen.lookml.record import ExploreRecord, Record, ViewRecord


def nodes_from(record: Record, path: str) -> list[Node]:
    if isinstance(record, ExploreRecord):
        joins = [
            Node("join", join.name, path, 0, children=[Node("from", join.view, path, 0)])
            for join in record.joins.values()
        ]
        return [Node("explore", record.view, path, 0, children=[Node("view_name", record.view, path, 0), *joins])]
    return [_view_from(view, path) for view in record.all_views]


def _view_from(record: ViewRecord, path: str) -> Node:
    def block(key: str, name: str, *parameters: Node) -> Node:
        is_key = [Node("primary_key", "yes", path, 0)] if name == record.key_field else []
        return Node(key, name, path, 0, children=[Node("sql", "", path, 0), *parameters, *is_key])

    fields = [block("dimension", name) for name in record.dimensions]
    fields += [block("measure", name) for name in record.all_measures]
    for column in record.columns:
        plain, frames = list(column.dimensions), []
        if column.kind.is_time:
            plain = [name for name in plain if name not in column.group_fields]
            frames = [Node("", name.removeprefix(f"{column.name}_"), path, 0) for name in column.group_fields]
        if frames:
            time = Node("type", "time", path, 0), Node("timeframes", "", path, 0, items=frames)
            fields.append(block("dimension_group", column.name, *time))
        fields += [block("dimension", name) for name in plain]
    table = Node("sql_table_name", record.sql_table_name, path, 0)
    return Node("view", record.view, path, 0, children=[table, *fields])
