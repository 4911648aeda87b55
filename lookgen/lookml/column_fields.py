"""Renders the fields of each column. This runs for every column of a warehouse, so the common case comes first."""

from collections.abc import Collection

from lookgen.catalog import Kind
from lookgen.lookml import measures
from lookgen.lookml.columns import TableJob
from lookgen.lookml.context import Field, View
from lookgen.lookml.escape import in_quotes, prose
from lookgen.lookml.field_names import Claims, ColumnClaim, Namespace
from lookgen.lookml.inspection import Declared
from lookgen.lookml.leaves import Leaf
from lookgen.lookml.overlay import overlay
from lookgen.lookml.record import KEY_FROM_THE_START, NAMED_BY_RULE, ColumnRecord
from lookgen.lookml.rule_parameters import for_field
from lookgen.lookml.spelling import needs_label, title
from lookgen.text import listed, shown

_NONE: dict[str, str] = {}
# An enum's members are slow to look up.
_STRING, _NUMBER, _BOOLEAN, _DATE, _ARRAY = Kind.STRING, Kind.NUMBER, Kind.BOOLEAN, Kind.DATE, Kind.ARRAY


def field_for(job: TableJob, leaf: Leaf, keys: Collection[str]) -> Field:
    """Also settles whether it is ever summed. `keys` are the columns that are not to be."""
    column, claim, says = leaf.column, leaf.claim, leaf.says
    name, kind, of = claim.name, claim.kind, column.type
    sql = says["sql"].text if says and "sql" in says else leaf.sql if kind is _ARRAY else leaf.selected
    ref = f"${{{name}}}"
    if claim.timeframes:
        ref = f"${{{name}_raw}}" if "raw" in claim.timeframes else sql
    if kind is _NUMBER:
        claim.never_summed = measures.key_from_the_start(claim, leaf.is_identifier or column.name in keys)
    description = prose(column.comment) if column.comment else ""
    field = Field(
        name, str(kind), sql, ref, description, measures.aggregates(leaf), column, operand=ref, avg_operand=ref
    )

    if kind is _STRING:
        if column.values:
            field.suggestions = tuple(map(prose, column.values))
    elif kind is _NUMBER:
        field.operand, field.avg_operand = of.operand.format(ref), (of.avg_operand or of.operand).format(ref)
    elif kind is _BOOLEAN:
        # NULL is neither true nor false, so it stays out of the share.
        field.avg_operand = job.style.sql.as_float.format(f"CASE WHEN {ref} THEN 1e0 WHEN NOT {ref} THEN 0e0 END")
    elif kind.is_time:
        field.timeframes, field.datatype = claim.timeframes, "date" if kind is _DATE else of.datatype
        field.convert_tz = says.get("convert_tz", kind is not _DATE and not of.wall_clock)
    else:
        field.hidden = kind is _ARRAY
    if says or leaf.labels or needs_label(leaf.path[-1]):
        _add_labels(field, leaf)
    if says and (
        unfit := [each for each in says.get("measures", ()) if each not in field.measures and not leaf.inherited]
    ):
        job.warn(
            "measure-unfit", f"column {shown(column.name)} is a {kind}, so it gets no {listed(unfit)}", "Mend its rule."
        )
    return field


def _add_labels(field: Field, leaf: Leaf) -> None:
    own_name = leaf.path[-1]
    if "label" in leaf.says:
        field.label = in_quotes(leaf.says["label"].text)
    elif needs_label(own_name) and not leaf.claim.named_by_rule:
        field.label = prose(" ".join((*leaf.labels, own_name)))
    if leaf.labels and not field.timeframes:  # a time group is a group of its own
        field.group_label = prose(" ".join(map(title, leaf.labels)))
        field.group_item_label = "" if "label" in leaf.says else prose(title(own_name))


class ColumnRenderer:
    def __init__(self, job: TableJob, view: View, space: Namespace) -> None:
        self._job, self._view, self._space = job, view, space
        self.by_users: list[Declared] = []  # of the columns that a user's template had a hand in
        self._plain = job.style.templates.plain_columns

    def render(self, leaf: Leaf, field: Field) -> ColumnRecord:
        """Adds the column's blocks to the view."""
        claim, view = leaf.claim, self._view
        plain = None if leaf.says else self._plain.get(claim.kind)
        if plain is None:
            return self._render_with_care(leaf, field)
        view.dimensions.append(plain.dimension(view, field).rstrip())
        if not (field.measures and plain.measures):
            return _record(leaf, claim.dimensions, (), _NONE)
        claims = self._start_claims(claim)
        view.measures.append(plain.measures(view, field).rstrip())
        return _record(leaf, claim.dimensions, tuple(claims.given.values()), claims.fallbacks or _NONE)

    def _render_with_care(self, leaf: Leaf, field: Field) -> ColumnRecord:
        """For a column that a rule or a user's template has a say in."""
        view, style, claim = self._view, self._job.style, leaf.claim
        claims, declared = self._start_claims(claim), Declared()

        def subject() -> str:
            return f"column {shown(leaf.column.name)} of {shown(self._job.table.name)}"

        def add(blocks: list[str], template: str, **values: object) -> None:
            claimed = len(claims.given)
            if text := style.piece(template, subject, declared, view=view, field=field, **values):
                blocks.append(overlay(text, for_field(leaf.says, field)) if leaf.says else text)
            if style.templates.is_own(template):
                self.by_users.append(declared)
            else:
                declared.measures += list(claims.given.values())[claimed:]

        add(view.dimensions, dimension := f"dimensions/{field.kind}")
        if not style.templates.is_own(dimension):
            declared.dimensions += claim.dimensions
        elif not set(declared.dimensions).issuperset(claim.dimensions):
            declared.affects_view = True  # the rest of the view may refer to those
        if leaf.says.get("measures") != ():
            add(view.measures, f"measures/{field.kind}")
        for measure in measures.beyond_standard(field, claim.kind):
            add(view.measures, "measures/by_rule", measure=measure)
        return _record(leaf, tuple(declared.dimensions), tuple(declared.measures), claims.fallbacks)

    def _start_claims(self, claim: ColumnClaim) -> Claims:
        earlier = claim.previous.fallbacks if claim.previous and claim.previous.name == claim.name else _NONE
        claims = self._view._claims = Claims(self._space, claim.source, earlier)
        return claims


def _record(
    leaf: Leaf, dimensions: tuple[str, ...], measures: tuple[str, ...], fallbacks: dict[str, str]
) -> ColumnRecord:
    claim = leaf.claim
    flags = (NAMED_BY_RULE,) * claim.named_by_rule + (KEY_FROM_THE_START,) * claim.never_summed
    return ColumnRecord(
        claim.source, leaf.column.type.text, claim.kind, claim.name, dimensions, measures, fallbacks, flags
    )
