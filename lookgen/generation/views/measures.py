"""Decides which measures a column gets."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from lookgen.catalog import Kind, Metric, MetricRef
from lookgen.generation.context import FieldContext, Measure
from lookgen.generation.names.fields import ColumnClaim
from lookgen.generation.views.leaves import Leaf
from lookgen.generation.views.meaning import Meaning, meaning_of
from lookgen.lookml.editing import Edit, Quoted, set_parameters, written
from lookgen.lookml.language import BLOCKS
from lookgen.lookml.tree import Node
from lookgen.stored.record import KEY_FROM_THE_START, RATE_FROM_THE_START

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
# The group in the field picker, and how the description starts.
_WORDING = {
    "min": ("Minimums", "Minimum of"),
    "max": ("Maximums", "Maximum of"),
    "median": ("Medians", "Median of"),
    "count": ("Counts", "Number of rows with a value for"),
    "count_distinct": ("Counts", "Number of distinct values of"),
}
_IGNORE_REPEATS = frozenset(("min", "max", "count_distinct"))
_LABEL, _BOOLEAN = Meaning.LABEL, Kind.BOOLEAN  # an enum's members are slow to look up
_FLAGS = {Meaning.AMOUNT: (), Meaning.RATE: (RATE_FROM_THE_START,), Meaning.LABEL: (KEY_FROM_THE_START,)}


def withhold_unfit(leaf: Leaf, *, is_key: bool, gets_none: bool) -> None:
    """Flags a number or a boolean for the measures that it goes without. It keeps those that dashboards may use."""
    claim = leaf.claim
    if gets_none or leaf.is_bookkeeping or leaf.has_refined_mask:
        meaning = _LABEL
    elif claim.kind is _BOOLEAN:
        return
    else:
        meaning = _LABEL if is_key else _by_name(leaf)
    if meaning:
        claim.flags += _FLAGS[min(meaning, _treated_as(claim))]


def keeps_sums(leaf: Leaf) -> bool:
    """Whether it has measures from an earlier run that repeated rows would alter."""
    had, asked = leaf.claim.previous, leaf.options.measures
    if asked is None:
        return leaf.claim.kind in STANDARD and _treated_as(leaf.claim) < Meaning.LABEL
    return bool(had and had.measures) and not _IGNORE_REPEATS.issuperset(asked)


def counts_repeats(metric: Metric) -> bool:
    """Whether repeated rows would alter it. For a formula, its parts decide."""
    is_formula = not metric.aggregate and any(isinstance(piece, MetricRef) for piece in metric.sql)
    return not is_formula and metric.aggregate not in _IGNORE_REPEATS


def limited_to(flag: str, views: Sequence[Node]) -> Iterator[Edit]:
    """Has every measure that takes filters add up only the rows where a yesno field is yes."""
    condition = written(flag, Quoted("yes"))
    for measure in (measure for view in views for measure in view.each("measure")):
        if BLOCKS["measure"].fits("filters", measure.get("type")):
            own = next((each for each in measure.each("filters") if each.items), None)
            if own and own.items:
                yield Edit(own.items[0].start, own.items[0].start, f"{condition}, ")
            else:
                yield from set_parameters(measure, (("filters", f"filters: [{condition}]"),))


def _by_name(leaf: Leaf) -> Meaning:
    claim = leaf.claim
    name = leaf.array_name or claim.spelled
    if len(leaf.path) > 1:  # a member goes by its own name, unless that is only `value`
        name = name.removesuffix("__value").rpartition("__")[2]
    meaning = meaning_of(name, bool(leaf.array_name))
    return max(meaning, meaning_of(claim.name)) if claim.named_by_rule else meaning


def _treated_as(claim: ColumnClaim) -> Meaning:
    """Gives the meaning that the last run took a column to have. One that had no measures has none to keep."""
    had = claim.previous
    if had is None or had.kind is not claim.kind or not had.measures or KEY_FROM_THE_START in had.flags:
        return Meaning.LABEL
    return Meaning.RATE if RATE_FROM_THE_START in had.flags else Meaning.AMOUNT


def aggregates(leaf: Leaf) -> tuple[str, ...]:
    kind, options = leaf.claim.kind, leaf.options
    if "type" in options.parameters and kind in STANDARD and options.text("type") != _TYPES[kind]:
        # A rule has made it text or a tier, which cannot be added up.
        return tuple(name for name in options.measures or () if name in _FOR_TEXT)
    if options.measures is not None:
        return tuple(name for name in options.measures if name in _POSSIBLE.get(kind, _FOR_TEXT))
    if KEY_FROM_THE_START in leaf.claim.flags:
        return ()
    return ("avg",) if RATE_FROM_THE_START in leaf.claim.flags else STANDARD.get(kind, ())


def templates_for(leaf: Leaf, field: FieldContext, own: Collection[str]) -> list[tuple[str, tuple[Measure, ...]]]:
    """Lists the templates of a column's measures, each with its further variables.

    A user's `own` may make measures where the built-in one would make none.
    """
    asked, of_its_kind, kind = leaf.options.measures, f"measures/{field.kind}", leaf.claim.kind
    found: list[tuple[str, tuple[Measure, ...]]] = []
    if field.measures or (of_its_kind in own and asked != () and (asked or not leaf.is_bookkeeping)):
        found.append((of_its_kind, ()))
    if asked:
        further = (name for name in field.measures if name not in STANDARD.get(kind, ()))
        found += (("measures/by_rule", (_measure(name, field, kind),)) for name in further)
    return found


def _measure(aggregate: str, field: FieldContext, kind: Kind) -> Measure:
    group, opening = _WORDING[aggregate]
    measure = partial(
        Measure, aggregate, aggregate.replace("_", " ").title(), group, f"{opening} {field.title}.{field.note}"
    )
    if aggregate == "count":
        return measure("sum", f"CASE WHEN {field.ref} IS NULL THEN 0 ELSE 1 END")
    if kind.is_time and aggregate in ("min", "max"):
        # Looker's own min and max take only numbers.
        type_name = "date" if kind is Kind.DATE else "date_time"
        return measure(type_name, f"{aggregate.upper()}({field.ref})", field.convert_tz)
    return measure(aggregate, field.ref)
