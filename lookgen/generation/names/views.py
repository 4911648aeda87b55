"""Gives each table its view name. A name stays with whoever has it now."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from msgspec import Struct

from lookgen.catalog import TableName
from lookgen.lookml.spelling import hashed, lookml_name
from lookgen.settings.patterns import PLACEHOLDER
from lookgen.stored.record import ViewRecord

BY_RULE = "rule"


class ViewClaim(Struct, eq=False):
    table: TableName
    natural: str  # what the view_name pattern gives
    asked: str | None  # what a rule gives
    previous: ViewRecord | None
    name: str = ""
    named_by: str = ""

    def candidates(self) -> Iterator[str]:
        yield self.natural
        catalog, schema, _ = self.table
        with_schema = f"{lookml_name(schema, 'schema')}_{self.natural}"
        with_catalog = f"{lookml_name(catalog, 'catalog')}_{with_schema}" if catalog else with_schema
        yield from (lookml_name(name, "table") for name in (with_schema, with_catalog))
        yield from hashed(self.natural, "\0".join(self.table))


def natural_name(table: TableName, pattern: str) -> str:
    return lookml_name(PLACEHOLDER.sub(lambda match: getattr(table, match["part"]), pattern), "table")


def name_views(claims: Sequence[ViewClaim], pattern: str, kept: Collection[str]) -> None:
    """Sets each claim's name. `kept` are the names of generated views that this run leaves alone."""
    taken = set(kept)
    moving = []
    for claim in claims:
        before = claim.previous
        if before and (before.view == claim.asked or (not claim.asked and before.named_by == pattern)):
            _give(claim, before.view, before.named_by, taken)
        elif claim.asked:
            moving.append(claim)
    _name_by_rule(moving, taken)
    waiting = [claim for claim in claims if not claim.name]
    for claim in waiting:
        if claim.previous and claim.previous.view == claim.natural and claim.natural not in taken:
            _give(claim, claim.natural, pattern, taken)
    # A table does not take the plain name just because its namesake has already fallen back from it.
    taken.update(claim.natural for claim in claims if claim.name and claim.named_by != BY_RULE)
    for level in range(5):
        rivals = defaultdict(list)
        for claim in waiting:
            if not claim.name:
                rivals[next(islice(claim.candidates(), level, None))].append(claim)
        for name, group in rivals.items():
            if name not in taken and (winner := _winner(name, group)):
                _give(winner, name, pattern, taken)
    for claim in claims:
        if claim.name == claim.asked and claim.asked != claim.natural:
            claim.named_by = BY_RULE


def _name_by_rule(moving: list[ViewClaim], taken: set[str]) -> None:
    """Gives views the names that rules ask for. One that asks for a taken name keeps its own, and may block another."""
    while True:
        winners = {claim.asked: claim for claim in reversed(moving) if claim.asked not in taken}
        blocked = [claim for claim in moving if winners.get(claim.asked) is not claim]
        if not blocked:
            break
        for claim in blocked:
            if claim.previous:
                _give(claim, claim.previous.view, claim.previous.named_by, taken)
        moving = list(winners.values())
    for claim in moving:
        _give(claim, claim.asked or "", BY_RULE, taken)


def _winner(name: str, group: list[ViewClaim]) -> ViewClaim | None:
    """Picks who gets a contested name.

    Tables of one name all fall back, but within a schema the exact spelling wins.
    """
    if len(group) == 1:
        return group[0]
    if len({claim.table[:2] for claim in group}) > 1:
        return None
    return next((claim for claim in group if claim.table.table == name), None)


def _give(claim: ViewClaim, name: str, named_by: str, taken: set[str]) -> None:
    claim.name, claim.named_by = name, named_by
    taken.add(name)
