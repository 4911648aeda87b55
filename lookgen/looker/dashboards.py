"""Reads the dashboards that people have saved, with their owners and their queries."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from lookgen.errors import GaveUpError, LookgenError
from lookgen.looker.api import LookerApi, understanding
from lookgen.looker.content import DASHBOARD, AskedQuery, is_merged, queries_of, queries_of_tiles
from lookgen.result.usage import SavedContent

_USERS_AT_ONCE = 100


class SavedDashboard(NamedTuple):
    page: SavedContent
    description: str
    owner: dict[str, str]  # a name and an email address, as far as Looker gives them
    queries: list[AskedQuery]


def saved_dashboards(api: LookerApi) -> list[SavedDashboard]:
    """Raises if any cannot be read, since a shorter list would say that the rest are gone."""
    action, fields = "list dashboards", f"description,user_id,user_name,{DASHBOARD}"
    with understanding(action):
        found = list(api.pages(action, "/dashboards/search", fields=fields, deleted="false", sorts="id"))
        merged = {str(tile["id"]) for each in found for tile in each["dashboard_elements"] or () if is_merged(tile)}
        of_merged: dict[str, list[AskedQuery]] = {}
        for tile, query in queries_of_tiles(api, "list the queries of merged tiles") if merged else ():
            if tile in merged and query.saved_in:
                of_merged.setdefault(query.saved_in.id, []).append(query)
        users = dict(_users(api, {str(each["user_id"]) for each in found if each.get("user_id")}))
        return [_dashboard(each, api, users, of_merged.get(str(each["id"]), [])) for each in found]


def _dashboard(found: Any, api: LookerApi, users: dict[str, Any], of_merged: list[AskedQuery]) -> SavedDashboard:
    page, user = api.content("dashboard", found["id"], found.get("title")), users.get(str(found.get("user_id")), {})
    owner = {"name": user.get("display_name") or found.get("user_name"), "email": user.get("email")}
    queries = [*(query for _, query in queries_of(found, page)), *(replace(each, saved_in=page) for each in of_merged)]
    return SavedDashboard(
        page,
        str(found.get("description") or ""),
        {key: str(value) for key, value in owner.items() if value},
        [each for each in queries if each.is_of_a_project],
    )


def _users(api: LookerApi, ids: Collection[str]) -> Iterator[tuple[str, Any]]:
    in_order = sorted(ids)
    try:
        for start in range(0, len(in_order), _USERS_AT_ONCE):
            wanted = ",".join(in_order[start : start + _USERS_AT_ONCE])
            users = api.listing("list users", "GET", "/users", ids=wanted, fields="id,display_name,email")
            yield from ((str(user["id"]), user) for user in users)
    except GaveUpError:
        raise
    except LookgenError:  # few API users may see others, and a dashboard gives its owner's name itself
        return
