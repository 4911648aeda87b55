"""Says which explores offer a field, and behind which guards."""

from collections.abc import Iterable, Iterator

from lookgen.analysis.access.paths import Access
from lookgen.analysis.lineage.origins import Step, StepKind
from lookgen.analysis.resolve.objects import View
from lookgen.result.items import Offer


def offers_of(views: Iterable[View], field: str, access: Access) -> list[Offer]:
    """Lists the explores that offer a field of some views, each with its guards. `field` is the name of its block."""
    names = sorted({view.name for view in views})
    return list(dict.fromkeys(offer for name in names for offer in _of(name, field, access)))


def _of(name: str, field: str, access: Access) -> Iterator[Offer]:
    for place in access.places_of(name):
        is_in_use = place.model_name or not access.project.models
        if not (is_in_use and (view := place.model.view(name))):
            continue
        if paths := access.paths(place, access.readers_by_field(view, place.model).get(field, ())):
            guards = frozenset.intersection(*(each.guards for each in paths))
            yield Offer(place.model_name, place.explore.name, place.alias, tuple(sorted(map(_described, guards))))


def _described(step: Step) -> str:
    return {StepKind.GRANT: f"grant {step.text}", StepKind.MASK: "a mask"}.get(step.kind, step.text)
