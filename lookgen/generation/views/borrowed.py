"""Another tool's meta shapes a new column, but takes no name or field from one that a view already has."""

from dataclasses import replace
from operator import attrgetter

from lookgen.generation.restrictions import settle_restriction
from lookgen.generation.views.job import UNREFINED, TableJob
from lookgen.generation.views.leaves import Leaf
from lookgen.plumbing.text import shown
from lookgen.stored.record import NAMED_BY_RULE, ViewRecord

_IS_BORROWED = attrgetter("is_borrowed")


def settle_borrowed(leaf: Leaf, job: TableJob, view: ViewRecord | None) -> None:
    """Settles what another tool's meta does to a leaf, once it is known what the leaf had on the last run."""
    if not any(map(_IS_BORROWED, leaf.rules)):
        return
    claim, had = leaf.claim, leaf.claim.previous
    namers = [rule for rule in leaf.rules if rule.options.name]
    if had and NAMED_BY_RULE not in had.flags and namers and namers[-1].is_borrowed:
        claim.asked = None
    options = leaf.options
    typers = [rule for rule in leaf.rules if "type" in rule.options.parameters]
    if had and had.measures and typers and typers[-1].is_borrowed:  # as text or a tier, it would lose its sums
        options = replace(options, parameters={key: each for key, each in options.parameters.items() if key != "type"})
    if options.restriction and view and had and job.refinements.get(view.view, UNREFINED).grants.get(had.name):
        options = replace(options, restriction=None)
    options, findings = settle_restriction(
        options, f"column {shown(claim.source)}", str(job.table.name), is_published=had is not None
    )
    job.findings += (finding for finding in findings if finding not in job.findings)
    if options.disabled and options.exclude is None and had:
        options = replace(options, parameters={"hidden": True, **options.parameters}, disabled=None)
    elif options.disabled and options.exclude is None:
        options = replace(options, exclude=True)
    elif options.disabled:
        options = replace(options, disabled=None)
    leaf.options = options
