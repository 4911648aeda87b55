"""The dimensions that people write where they refine or extend a generated view."""

from collections import defaultdict
from collections.abc import Iterator

from lookgen.analysis.resolve.project import with_heirs
from lookgen.generation.views.job import WrittenField
from lookgen.lookml.blocks import Block, field_names, has_own_sql
from lookgen.lookml.tree import Node
from lookgen.project.files import Project
from lookgen.warehouse.queries import table_named, unwrapped
from lookgen.warehouse.tokens import without_comments

_OWN_TABLE = "lookgen_table"


def written_fields(project: Project) -> dict[str, list[WrittenField]]:
    """Lists the dimensions that people have written, by the generated view that they refine or extend."""
    if not project.others:
        return {}
    views = ((path, view.view) for path, record in project.generated.items() for view in record.all_views)
    found = ((view, list(_written_in(view, path, project))) for path, view in views)
    return {view: fields for view, fields in found if fields}


def _written_in(view: str, path: str, project: Project) -> Iterator[WrittenField]:
    model = project.resolved.whole
    for _, name in sorted(with_heirs({("view", view)}, project.resolved)):
        layers = (node for node in model.statements.get(("view", name), ()) if node.path not in project.records)
        nodes: defaultdict[str, list[Node]] = defaultdict(list)
        for node in (child for layer in layers for child in layer.children or ()):
            if node.key in ("dimension", "dimension_group") and node.children is not None:
                nodes[node.name].append(node)
        for field in map(Block, nodes.values()):
            is_hidden = field.get("hidden") == "yes"
            yield WrittenField(
                field.name,
                frozenset((field.name, *field_names(field))),
                heir="" if name == view else name,
                has_sql=has_own_sql(field),
                column=_column_selected(field.get("sql")),
                is_hidden=is_hidden,
                is_hidden_everywhere=is_hidden
                and name == view
                and _goes_with(field.parameters["hidden"], path, project),
            )


def _goes_with(node: Node, path: str, project: Project) -> bool:
    """Whether every model that has the file at `path` has the node too."""
    models = project.resolved.models.values()
    return all(model.includes_file(node.path) for model in models if model.includes_file(path))


def _column_selected(sql: str) -> str:
    """Gives the dotted path, in lower case, of the column that the SQL only selects. Other SQL gives none."""
    sql = sql.replace("${TABLE}", _OWN_TABLE)
    parts = table_named(unwrapped(without_comments(sql) if "--" in sql or "/*" in sql else sql).strip()) or ()
    return ".".join(parts).lower().removeprefix(f"{_OWN_TABLE}.")
