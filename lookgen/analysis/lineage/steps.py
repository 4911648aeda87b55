"""Tells what a field does to the values that it reads, and what a view does to its rows."""

import re
from collections.abc import Sequence

from lookgen.analysis.lineage.origins import USER_ATTRIBUTES, Origin, Step, StepKind, plain_meaning
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.resolve.objects import View
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import FIELD_INPUTS
from lookgen.lookml.references import is_sql
from lookgen.stored.record import is_generated
from lookgen.warehouse.trace import Treatment

NAMING_AN_INPUT = ("filters", "field", *FIELD_INPUTS)
_SHOWING_THE_VALUE = ("", "string", "number", "zipcode", "time", "date_raw", "date_time", "location")
# People cut these up to get at their parts, and not to hide the rest.
_MADE_OF_PARTS = re.compile(r"(?<![a-z])(?:version|url|uri|path|agent|referr?er|sku|slug|locale|campaign)s?(?![a-z])")


class FieldSteps:
    """Adds to an origin what one field does to it. `has_masking_rule` says that a rule masks the field's column."""

    def __init__(self, view: View, block: Block, sites: Sequence[Site], *, has_masking_rule: bool) -> None:
        self._column, self._part = generated_from(view, block), part_of(block)
        self._is_lookgens = bool(self._column) and all(is_generated(site.snippet.node.source.text) for site in sites)
        depends_on_who_asks = any(USER_ATTRIBUTES in site.snippet.text for site in sites)
        self._is_a_mask = depends_on_who_asks or (self._is_lookgens and has_masking_rule)
        self._may_mask = block.key != "measure" and block.get("primary_key") != "yes"
        self.shows_a_part = (
            block.key == "measure" or block.get("type") not in _SHOWING_THE_VALUE or ("case", "") in block.blocks
        )

    def applied(self, origin: Origin, treatment: Treatment) -> Origin:
        if self._is_lookgens and f"{self._column}.".startswith(f"{origin.path}."):
            # The record knows which member or path it is, and that lookgen's casts leave it whole.
            origin = origin._replace(path=self._column)
            treatment = treatment if treatment >= Treatment.CUT else Treatment.WHOLE
        if self._is_a_mask or (self._may_mask and treatment >= self._least_mask(origin.path)):
            return origin.after(Step(StepKind.MASK, self._part.meaning, self._part.text))
        return origin.after(self._part) if self.shows_a_part or treatment else origin

    def _least_mask(self, column: str) -> Treatment:
        """Gives the mildest treatment of a column that counts as a mask in this field.

        Whoever gives one of lookgen's dimensions other SQL means it to show no more than that.
        """
        if self._column and column == self._column and not self._is_lookgens:
            return Treatment.PART
        return Treatment.HIDDEN if _MADE_OF_PARTS.search(column) else Treatment.CUT


def part_of(block: Block) -> Step:
    """Makes the step for what a field works out. Two fields that work out the same get the same step."""
    nodes = (node for node in block.walk() if is_sql(node.key) or node.key in (*NAMING_AN_INPUT, "type", "tiers"))
    text = " ".join(f"{item.key} {item.value}" for node in nodes for item in node.listed)
    return Step(StepKind.PART, plain_meaning(text), block.get("sql"))


def steps_of_rows(view: View, sites: Sequence[Site]) -> list[Step]:
    """Lists what a view does to its rows, from the `sites` whose SQL gives it those rows."""
    table, name = view.derived_table, view.block.get("sql_table_name")
    if not (table or sites or USER_ATTRIBUTES in name):
        return []
    owner, steps = owner_of(view), []
    traces = [trace for site in sites for trace in site.snippet.traces]
    if any(trace.mixes_rows for trace in traces):
        steps.append(Step(StepKind.PART, owner))
    elif (table and any(table.each("explore_source"))) or not all(trace.keeps_rows for trace in traces):
        steps.append(Step(StepKind.SOME_ROWS, owner))
    texts = [name, *(site.snippet.text for site in sites)]
    texts += (item.value for node in (table.walk() if table else ()) for item in node.listed)
    if any(USER_ATTRIBUTES in text for text in texts):
        steps.append(Step(StepKind.CONDITION, owner, f"the user attributes in view {owner}"))
    return steps


def generated_from(view: View, block: Block) -> str:
    """Gives the column, in lower case, that lookgen made a dimension for. It is empty for any other field."""
    if view.record is None or block.key == "measure" or not is_generated(block.layers[0].source.text):
        return ""
    return view.generated_columns.get(block.name, "")


def owner_of(view: View) -> str:
    """Names the view that holds a view's query or table name, which the view itself may only inherit."""
    for layer in reversed(view.block.layers):
        if layer.get("sql_table_name") or any(layer.each("derived_table")):
            return layer.name
    return view.name
