"""Renders the fields of one column."""

from dataclasses import dataclass

from lookgen.catalog import Kind, TableName
from lookgen.lookml import measures
from lookgen.lookml.columns import TableJob
from lookgen.lookml.context import Field, View
from lookgen.lookml.escape import in_quotes, prose
from lookgen.lookml.field_names import Claims, Namespace
from lookgen.lookml.inspection import Declared
from lookgen.lookml.leaves import Leaf
from lookgen.lookml.overlay import overlay
from lookgen.lookml.record import KEY_FROM_THE_START, NAMED_BY_RULE, ColumnRecord
from lookgen.lookml.rule_parameters import for_field
from lookgen.lookml.spelling import needs_label, title
from lookgen.text import listed, shown


@dataclass(frozen=True, slots=True)
class _Subject:
    """Put into words only if a template fails."""

    column: str
    table: TableName

    def __str__(self) -> str:
        return f"column {shown(self.column)} of {shown(self.table)}"


def field_for(job: TableJob, leaf: Leaf, *, is_primary_key: bool, never_summed: bool) -> Field:
    column, claim, says = leaf.column, leaf.claim, leaf.says
    kind, of = claim.kind, column.type
    sql = says["sql"].text if "sql" in says else leaf.sql if kind is Kind.ARRAY else leaf.selected
    ref = f"${{{claim.name}}}"
    if claim.timeframes:
        ref = f"${{{claim.name}_raw}}" if "raw" in claim.timeframes else sql
    avg_operand = (of.avg_operand or of.operand).format(ref)
    if kind is Kind.BOOLEAN:
        # NULL is neither true nor false, so it stays out of the share.
        avg_operand = job.style.sql.as_float.format(f"CASE WHEN {ref} THEN 1e0 WHEN NOT {ref} THEN 0e0 END")
    aggregates = measures.aggregates(leaf, never_summed)
    if unfit := [name for name in says.get("measures", ()) if name not in aggregates and not leaf.inherited]:
        job.warn(
            "measure-unfit", f"column {shown(column.name)} is a {kind}, so it gets no {listed(unfit)}", "Mend its rule."
        )
    own_name = leaf.path[-1]
    label = prose(" ".join((*leaf.labels, own_name))) if needs_label(own_name) and not claim.named_by_rule else ""
    is_grouped = bool(leaf.labels) and not claim.timeframes  # a time group is a group of its own
    return Field(
        name=claim.name,
        kind=kind.value,
        column=prose(column.name),
        sql_type=prose(of.text),
        sql=sql,
        ref=ref,
        operand=of.operand.format(ref),
        avg_operand=avg_operand,
        label=in_quotes(says["label"].text) if "label" in says else label,
        group_label=prose(" ".join(map(title, leaf.labels))) if is_grouped else "",
        group_item_label=prose(title(own_name)) if is_grouped and "label" not in says else "",
        description=prose(column.comment),
        timeframes=claim.timeframes,
        datatype="date" if kind is Kind.DATE else of.datatype,
        convert_tz=says.get("convert_tz", kind is not Kind.DATE and not of.wall_clock),
        primary_key=is_primary_key,
        hidden=kind is Kind.ARRAY,
        measures=aggregates,
        suggestions=tuple(map(prose, column.values)) if kind is Kind.STRING else (),
    )


def render_column(
    job: TableJob, view: View, space: Namespace, leaf: Leaf, field: Field, never_summed: bool
) -> ColumnRecord:
    """Adds the column's blocks to the view."""
    claim, style = leaf.claim, job.style
    earlier = claim.previous.fallbacks if claim.previous and claim.previous.name == claim.name else {}
    claims = view._claims = Claims(space, claim.source, earlier)
    subject, declared = _Subject(claim.source, job.table.name), Declared()

    def add(blocks: list[str], template: str, **values: object) -> None:
        if text := style.piece(template, subject, declared, view=view, field=field, **values):
            blocks.append(overlay(text, for_field(leaf.says, field)) if leaf.says else text)

    add(view.dimensions, f"dimensions/{field.kind}")
    if leaf.says.get("measures") != ():
        add(view.measures, f"measures/{field.kind}")
    for measure in measures.beyond_standard(field, claim.kind):
        add(view.measures, "measures/by_rule", measure=measure)
    return ColumnRecord(
        claim.source,
        leaf.column.type.text,
        claim.kind,
        claim.name,
        tuple(declared.dimensions) if style.templates.custom else claim.dimensions,
        tuple(declared.measures if style.templates.custom else claims.given.values()),
        claims.fallbacks,
        (NAMED_BY_RULE,) * claim.named_by_rule + (KEY_FROM_THE_START,) * never_summed,
    )
