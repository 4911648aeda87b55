"""The columns that people's joins count on being unique."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lookgen.analysis.lineage.origins import Origin
from lookgen.analysis.lineage.sites import Site
from lookgen.analysis.lineage.state import State
from lookgen.analysis.lint.faults import Place
from lookgen.ledger import Shape, digests
from lookgen.record import is_generated
from lookgen.warehouse.trace import Parts


class ReliedKey(NamedTuple):
    table: Parts
    columns: tuple[str, ...]
    place: Place


def relied_keys(site: Site, state: State) -> Iterator[ReliedKey]:
    """A join to one row rests on the columns that it matches, and sums through any join on the primary key."""
    view, model, explore = site.view, site.model, site.explore
    if view is None or is_generated(site.snippet.node.source.text):
        return
    if site.field and site.field.get("primary_key") == "yes":
        if any(each.joins for each, _ in model.joined.get(view.name, ())):
            yield from _keys_among(state.lineage.of_site(site), site)
    elif explore and site.snippet.node.key == "sql_on" and (join := explore.joins.get(site.subject.part)):
        relationship = join.get("relationship") or "many_to_one"
        for alias in (join.name, *explore.joined_to(join)):
            is_one = relationship.endswith("_one") if alias == join.name else relationship.startswith("one_")
            if is_one and (own := explore.views.get(alias)):
                fields = (name for given, name in site.snippet.fields if (given or join.name) == alias)
                columns = re.findall(rf"(?<![\w.{{]){re.escape(alias)}\.[\"`]?(\w+)", site.snippet.text)
                origins = [state.lineage.of_field(own, name, model) for name in fields]
                origins += (state.lineage.of_column(own, name.lower(), model) for name in columns)
                yield from _keys_among(frozenset[Origin]().union(*origins), site)


def is_unique(shape: Shape, columns: Iterable[str]) -> bool:
    given = set(digests(columns))
    return any(given.issuperset(key) for key in shape.keys)


def _keys_among(origins: frozenset[Origin], site: Site) -> Iterator[ReliedKey]:
    for table in sorted({each.table for each in origins if each.is_sure}):
        columns = tuple(sorted({each.path for each in origins if each.table == table and each.path}))
        yield ReliedKey(table, columns, site.place(1))
