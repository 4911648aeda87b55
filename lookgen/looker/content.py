"""Reads every saved query, and those of the last 90 days, in few calls.

System Activity has them in bulk, but may be a day old. So what was saved lately is also asked of the API itself.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import parse_qsl

from lookgen.errors import GaveUpError, LookgenError
from lookgen.looker.api import LookerApi, as_listing, segment, understanding
from lookgen.plumbing.text import counted, listed, one_line
from lookgen.result.usage import HISTORY_DAYS, SavedContent

MOST_ROWS = 100_000
_USUAL_ROWS = 5_000  # where Looker may stop for a user who cannot download without a limit
MOST_RECENT_LOOKS = 100  # each takes a call
_RECENT = timedelta(days=2)  # twice the time between System Activity's refreshes
_ACTIVITY = "system__activity"
_ACTIVITY_LIMIT = 300  # seconds
_NAME = re.compile(r"\w+(?:\.\w+)+")
# Pivots, subtotals and filled fields are always among the fields too. A chart's options break nothing.
_PARTS = ("filters", "filter_expression", "sorts", "dynamic_fields")
_QUERY = f"query(model,view,fields,{','.join(_PARTS)})"
_WIRING = "filterables(model,view,listen(field))"
_FILTERS = "dashboard_filters(model,explore,dimension)"
_TILE = f"id,merge_result_id,{_QUERY},look({_QUERY}),result_maker(merge_result_id,{_QUERY},{_WIRING})"
DASHBOARD = f"id,title,{_FILTERS},dashboard_elements({_TILE})"
_LOOKML_DASHBOARD = f"id,title,{_FILTERS},dashboard_elements(lookml_link_id,{_QUERY},result_maker({_QUERY},{_WIRING}))"
_ALERT = "id,custom_title,field,applied_dashboard_filters,dashboard_element_id,lookml_dashboard_id,lookml_link_id"
_SCHEDULE = "id,name,look_id,dashboard_id,lookml_dashboard_id,filters_string"


@dataclass(frozen=True, eq=False)
class AskedQuery:
    model: str
    explore: str
    names: frozenset[str]  # each as alias.field, in lower case
    is_cut_off: bool = False
    saved_in: SavedContent | None = None
    runs: int = 0

    @property
    def is_of_a_project(self) -> bool:
        """Whether it asks an explore that somebody wrote, and not one of Looker's own."""
        return bool(self.model and self.explore) and self.model not in (_ACTIVITY, "i__looker")


class Inventory:
    """Lists the queries in Looker's saved content. What cannot be read is left out, and is among the `doubts`."""

    def __init__(self, api: LookerApi) -> None:
        self._api = api
        self._of_content: defaultdict[tuple[str, str], list[AskedQuery]] = defaultdict(list)
        self._of_tile: defaultdict[str, list[AskedQuery]] = defaultdict(list)
        self._known_looks: set[str] = set()  # to System Activity
        self._known_tiles: set[str] = set()  # those whose query it gives
        self.queries: list[AskedQuery] = []
        self.doubts: list[str] = []
        for action, read in (
            ("list the queries of Looks", self._looks),
            ("give the Looks that were saved lately", self._recent_looks),
            ("list the queries of dashboards", self._tiles),
            ("list dashboards", self._dashboards),
            ("list LookML dashboards", self._lookml_dashboards),
            ("list schedules", self._schedules),
            ("list alerts", self._alerts),
            ("give its query history", self._history),
        ):
            try:
                with understanding(action):
                    for query in read(action):
                        self._add(query)
            except LookgenError as error:
                self.doubts.append(one_line(str(error)))
                if isinstance(error, GaveUpError):  # the rest would take as long to fail
                    break

    def _add(self, query: AskedQuery) -> None:
        if query.is_of_a_project:
            self.queries.append(query)
            if query.saved_in:
                self._of_content[query.saved_in.kind, query.saved_in.id].append(query)

    def _looks(self, action: str) -> Iterator[AskedQuery]:
        for row, query in _activity(
            self._api, action, "look", ["look.id", "look.title"], {"look.deleted_date": "NULL"}
        ):
            self._known_looks.add(str(row["look.id"]))
            yield replace(query, saved_in=self._api.content("Look", row["look.id"], row["look.title"]))

    def _recent_looks(self, action: str) -> Iterator[AskedQuery]:
        looks = self._api.pages(action, "/looks/search", fields="id,title,updated_at", deleted="false", sorts="id")
        recent = [each for each in looks if str(each["id"]) not in self._known_looks or _is_recent(each)]
        for each in recent[:MOST_RECENT_LOOKS]:
            query = self._api.call(action, "GET", f"/looks/{segment(each['id'])}", fields=_QUERY)["query"]
            yield _of_query(query, self._api.content("Look", each["id"], each.get("title")))
        if recent[MOST_RECENT_LOOKS:]:
            raise LookgenError(
                f"Looker's System Activity may be behind on {counted(len(recent), 'Look')}, too many to ask for."
            )

    def _tiles(self, action: str) -> Iterator[AskedQuery]:
        for tile, query in queries_of_tiles(self._api, action):
            if query.model:
                self._known_tiles.add(tile)
            yield self._on_tile(tile, query)

    def _dashboards(self, action: str) -> Iterator[AskedQuery]:
        """Yields the dashboards' queries. The API gives each tile's as it is now, unless the tile merges several."""
        unknown = []
        for each in self._api.pages(action, "/dashboards/search", fields=DASHBOARD, deleted="false", sorts="id"):
            yield from self._of_dashboard(each)
            merged = {str(tile["id"]) for tile in each["dashboard_elements"] or () if is_merged(tile)}
            unknown += [str(each["id"])] * bool(merged - self._known_tiles)
        if unknown:
            raise LookgenError(
                f"Looker's System Activity does not yet show a merged tile of dashboard {listed(unknown)}."
            )

    def _lookml_dashboards(self, action: str) -> Iterator[AskedQuery]:
        for each in self._api.pages(action, "/dashboards/lookml/search", fields=_LOOKML_DASHBOARD):
            yield from self._of_dashboard(each)

    def _of_dashboard(self, found: Any) -> Iterator[AskedQuery]:
        dashboard = self._api.content("dashboard", found["id"], found.get("title"))
        return (self._on_tile(tile, query) for tile, query in queries_of(found, dashboard))

    def _on_tile(self, tile: str, query: AskedQuery) -> AskedQuery:
        self._of_tile[tile].append(query)
        return query

    def _schedules(self, action: str) -> Iterator[AskedQuery]:
        for plan in self._api.listing(action, "GET", "/scheduled_plans", all_users="true", fields=_SCHEDULE):
            dashboard = plan.get("dashboard_id") or plan.get("lookml_dashboard_id")
            sent = ("Look", str(plan["look_id"])) if plan.get("look_id") else ("dashboard", str(dashboard))
            own = [name for name, _ in parse_qsl((plan.get("filters_string") or "").lstrip("?"))]
            yield from _resting_on(self._of_content.get(sent, ()), own, "schedule", plan["id"], plan.get("name"))

    def _alerts(self, action: str) -> Iterator[AskedQuery]:
        for alert in self._api.pages(action, "/alerts/search", all_owners="true", fields=_ALERT):
            tile = (
                alert.get("dashboard_element_id") or f"{alert.get('lookml_dashboard_id')} {alert.get('lookml_link_id')}"
            )
            field = alert.get("field") or {}
            filters = (*(field.get("filter") or ()), *(alert.get("applied_dashboard_filters") or ()))
            own = [field.get("name"), *(each.get("field_name") for each in filters)]
            title = alert.get("custom_title") or field.get("title")
            yield from _resting_on(self._of_tile.get(str(tile), ()), own, "alert", alert["id"], title)

    def _history(self, action: str) -> Iterator[AskedQuery]:
        filters = {"history.created_date": f"{HISTORY_DAYS} days", "history.workspace_id": "production"}
        for row, query in _activity(self._api, action, "history", ["history.query_run_count"], filters):
            yield replace(query, runs=int(row["history.query_run_count"]))


def queries_of(found: Any, dashboard: SavedContent) -> Iterator[tuple[str, AskedQuery]]:
    """Yields what a dashboard asks for, as the API gives it, each with its tile. A filter is on no tile."""
    for each in found["dashboard_filters"] or ():
        yield "", _naming(each.get("model"), each.get("explore"), [each.get("dimension")], dashboard)
    for tile in found["dashboard_elements"] or ():
        key, maker = (
            str(tile.get("id") or f"{dashboard.id} {tile.get('lookml_link_id')}"),
            tile.get("result_maker") or {},
        )
        for query in filter(None, (tile.get("query"), maker.get("query"), (tile.get("look") or {}).get("query"))):
            yield key, _of_query(query, dashboard)
        for each in maker.get("filterables") or ():  # the field that a filter acts on need not be in the query
            fields = [wire.get("field") for wire in each.get("listen") or ()]
            yield key, _naming(each.get("model"), each.get("view"), fields, dashboard)


def queries_of_tiles(api: LookerApi, action: str) -> Iterator[tuple[str, AskedQuery]]:
    """Asks System Activity, where a tile's query is its own, its Look's, or each of those that it merges."""
    fields = ["dashboard.id", "dashboard.title", "dashboard_element.id"]
    for row, query in _activity(api, action, "dashboard", fields, {"dashboard.deleted_date": "NULL"}):
        dashboard = api.content("dashboard", row["dashboard.id"], row["dashboard.title"])
        yield str(row["dashboard_element.id"]), replace(query, saved_in=dashboard)


def _activity(
    api: LookerApi, action: str, explore: str, fields: list[str], filters: dict[str, str]
) -> Iterator[tuple[Any, AskedQuery]]:
    parts = [f"query.{part}" for part in ("formatted_fields" if explore == "history" else "fields", *_PARTS)]
    fields = [*fields, "query.model", "query.view", *parts]
    body = {"model": _ACTIVITY, "view": explore, "fields": fields, "filters": filters, "limit": str(MOST_ROWS)}
    # A cached answer may be 12 hours old.
    answer = api.call_slowly(action, "POST", "/queries/run/json", _ACTIVITY_LIMIT, body, cache="false")
    rows = as_listing(action, answer)
    for row in rows:
        if "looker_error" in row:
            raise LookgenError(f"Looker did not {action}: {api.quoted(row['looker_error'])}.")
        yield row, _naming(row["query.model"], row["query.view"], [row[part] for part in parts])
    if len(rows) >= MOST_ROWS or len(rows) == _USUAL_ROWS:
        raise LookgenError(f"Looker did not {action} in full: its answer stops at {len(rows):,} rows.")


def _is_recent(look: Any) -> bool:
    """Whether a Look was saved lately. One with no time of saving counts as recent."""
    saved = datetime.fromisoformat(look["updated_at"]) if look.get("updated_at") else datetime.now(UTC)
    return datetime.now(UTC) - saved.replace(tzinfo=saved.tzinfo or UTC) < _RECENT


def is_merged(tile: Any) -> bool:
    return bool(tile.get("merge_result_id") or (tile.get("result_maker") or {}).get("merge_result_id"))


def _of_query(query: Any, saved_in: SavedContent) -> AskedQuery:
    return _naming(query["model"], query["view"], [query.get(part) for part in ("fields", *_PARTS)], saved_in)


def _naming(
    model: str | None, explore: str | None, parts: Iterable[object], saved_in: SavedContent | None = None
) -> AskedQuery:
    """Gathers the names in a query's parts, each of which is text, a list or a set of filters.

    System Activity gives the last two as JSON, which it may cut.
    """
    texts: list[object] = []
    is_cut_off = False
    for given in filter(None, parts):
        part = given
        if isinstance(given, str) and given.startswith(("[", "{")):
            try:
                part = json.loads(given)
            except ValueError:
                is_cut_off = True
        texts += part if isinstance(part, list | dict) else [part]  # of filters, only the keys are fields
    return AskedQuery(model or "", explore or "", _names_in(texts), is_cut_off, saved_in)


def _names_in(values: Iterable[object]) -> frozenset[str]:
    return frozenset(name.lower() for value in values for name in _NAME.findall(str(value)))


def _resting_on(
    queries: Iterable[AskedQuery], own: Iterable[object], kind: str, key: object, title: object
) -> Iterator[AskedQuery]:
    """Gives a schedule or an alert the queries of its Look, dashboard or tile, and that one's page."""
    names = _names_in(own)
    for query in queries:
        if page := query.saved_in:
            saved = SavedContent(kind, str(key), one_line(str(title or page.title)), page.url)
            yield replace(query, names=query.names | names, saved_in=saved)
