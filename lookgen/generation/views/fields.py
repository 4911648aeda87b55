"""Works out what the templates are told of each column."""

from lookgen.catalog import Kind
from lookgen.generation.context import FieldContext
from lookgen.generation.templates import verbatim
from lookgen.generation.views import measures
from lookgen.generation.views.job import TableJob
from lookgen.generation.views.leaves import Leaf
from lookgen.generation.views.presence import RowPresence
from lookgen.lookml.escape import in_quotes, prose
from lookgen.lookml.spelling import needs_label, title
from lookgen.plumbing.text import listed, shown

# An enum's members are slow to look up.
_STRING, _NUMBER, _BOOLEAN, _DATE, _ARRAY = Kind.STRING, Kind.NUMBER, Kind.BOOLEAN, Kind.DATE, Kind.ARRAY


def field_for(job: TableJob, leaf: Leaf, presence: RowPresence) -> FieldContext:
    column, claim, options = leaf.column, leaf.claim, leaf.options
    name, kind, of = claim.name, claim.kind, column.type
    sql = leaf.sql if kind is _ARRAY else leaf.selected
    if "sql" in options.parameters:
        sql = verbatim(options.text("sql") or "")
    elif column.precedes_joins and presence.is_needed(sql):
        sql = presence.only_for_rows(sql)
    ref = f"${{{name}}}"
    if claim.timeframes:
        ref = f"${{{name}_raw}}" if "raw" in claim.timeframes else sql
    description = prose(column.comment) if column.comment else ""
    aggregates = measures.aggregates(leaf)
    is_computed = "sql" in options.parameters or (column.expression and not column.precedes_joins)
    if is_guarded := bool(aggregates and is_computed and presence.is_needed(sql)):
        ref = presence.only_for_rows(ref)
    field = FieldContext(name, kind.text, sql, ref, description, aggregates, column, ref, ref)
    field._is_guarded = is_guarded
    field._tags, field._options = job.flattener.tags_of(leaf), options

    if kind is _STRING:
        field.suggestions = tuple(map(prose, column.values)) if column.values else ()
    elif kind is _NUMBER:
        field.operand, field.avg_operand = of.operand.format(ref), (of.avg_operand or of.operand).format(ref)
    elif kind is _BOOLEAN:
        field.avg_operand = job.config.sql.one_if_true(ref)
    elif kind.is_time:
        field.timeframes = claim.timeframes
        field.datatype, field.convert_tz = how_stored(leaf)
    field.hidden = kind is _ARRAY or leaf.is_hidden_by_default
    if "description" in options.parameters:
        description = prose(options.text("description") or "")
    if description:
        field.note = f" {description}"
    _add_labels(field, leaf)
    if options.measures and not leaf.inherited and (unfit := [m for m in options.measures if m not in field.measures]):
        message = f"column {shown(column.name)} is a {kind}, so it gets no {listed(unfit)}"
        job.warn("measure-unfit", message, "Mend its rule.")
    return field


def how_stored(leaf: Leaf) -> tuple[str, bool]:
    """Gives a time's `datatype` and `convert_tz`."""
    is_date, of = leaf.claim.kind is _DATE, leaf.column.type
    convert_tz = leaf.options.parameters.get("convert_tz", not (is_date or of.wall_clock))
    return "date" if is_date else of.datatype, bool(convert_tz)


def _add_labels(field: FieldContext, leaf: Leaf) -> None:
    own_name, has_label = leaf.path[-1], "label" in leaf.options.parameters
    if has_label:
        field.label = in_quotes(leaf.options.text("label") or "")
    elif needs_label(own_name) and not leaf.claim.named_by_rule:
        field.label = prose(" ".join((*leaf.labels, own_name)))
    if leaf.labels and not field.timeframes:  # a time group is a group of its own
        field.group_label = prose(" ".join(map(title, leaf.labels)))
        field.group_item_label = "" if has_label else prose(title(own_name))
