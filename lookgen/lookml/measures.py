"""Which measures a column gets."""

from lookgen.catalog import Kind
from lookgen.lookml.context import Field, Measure
from lookgen.lookml.field_names import ColumnClaim
from lookgen.lookml.leaves import Leaf
from lookgen.lookml.record import KEY_FROM_THE_START

# These are written by the template of their kind, and any others by measures/by_rule.
STANDARD = {Kind.NUMBER: ("sum", "avg"), Kind.BOOLEAN: ("avg", "count")}

_POSSIBLE = {
    Kind.ARRAY: (),
    Kind.NUMBER: ("sum", "avg", "min", "max", "median", "count", "count_distinct"),
    Kind.BOOLEAN: ("avg", "count"),
    Kind.DATE: ("min", "max", "count", "count_distinct"),
    Kind.TIMESTAMP: ("min", "max", "count", "count_distinct"),
}
_TYPES = {Kind.NUMBER: "number", Kind.BOOLEAN: "yesno"}
_FOR_TEXT = ("count", "count_distinct")


def key_from_the_start(claim: ColumnClaim, is_key: bool) -> bool:
    """A number that became a key later keeps the measures that dashboards may already use."""
    if not (is_key or f"_{claim.spelled}".endswith("_id") or f"_{claim.name}".endswith("_id")):
        return False
    before = claim.previous
    return before is None or before.kind is not Kind.NUMBER or KEY_FROM_THE_START in before.flags


def aggregates(leaf: Leaf) -> tuple[str, ...]:
    kind, says = leaf.claim.kind, leaf.says
    if says and kind in STANDARD and says.get("type", _TYPES[kind]) != _TYPES[kind]:
        # A rule has made it text or a tier, which cannot be added up.
        return tuple(name for name in says.get("measures", ()) if name in _FOR_TEXT)
    if says and "measures" in says:
        return tuple(name for name in says["measures"] if name in _POSSIBLE.get(kind, _FOR_TEXT))
    return () if leaf.claim.never_summed else STANDARD.get(kind, ())


def beyond_standard(field: Field, kind: Kind) -> list[Measure]:
    return [_measure(name, field, kind) for name in field.measures if name not in STANDARD.get(kind, ())]


def _measure(aggregate: str, field: Field, kind: Kind) -> Measure:
    title = aggregate.replace("_", " ").title()
    if aggregate == "count":
        return Measure(aggregate, title, "sum", f"CASE WHEN {field.ref} IS NULL THEN 0 ELSE 1 END")
    if kind.is_time and aggregate in ("min", "max"):
        # Looker's own min and max take only numbers.
        type_name = "date" if kind is Kind.DATE else "date_time"
        return Measure(aggregate, title, type_name, f"{aggregate.upper()}({field.ref})", field.convert_tz)
    return Measure(aggregate, title, aggregate, field.ref)
