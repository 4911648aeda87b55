"""A stand-in for Looker's API 4.0, from its specification and from what open-source clients record of it."""

import copy
import json
import re
from itertools import count
from urllib.parse import parse_qsl

from tests.support.git_host import GitHost, reply
from tests.support.looker import views_in

PROJECT = "bi"
_NOT_FOUND = {"message": "Not found", "documentation_url": "https://cloud.google.com/looker/docs/"}
_QUERY_KEYS = ("model", "view", "fields", "formatted_fields", "filters", "filter_expression", "sorts", "dynamic_fields")


def query(*fields, model="shop", explore="orders", **parts):
    return dict.fromkeys(_QUERY_KEYS) | {"model": model, "view": explore, "fields": list(fields), **parts}


def trimmed(document, fields):
    """As the `fields` parameter does, with its brackets."""
    wanted = [{}]
    for name, mark in re.findall(r"(\w*)([(),]|$)", fields):
        if name:
            wanted[-1][name] = {}
        if mark == "(":
            wanted.append(wanted[-1][name])
        elif mark == ")":
            wanted.pop()

    def keep(value, keys):
        if isinstance(value, list):
            return [keep(each, keys) for each in value]
        return {key: keep(value[key], keys[key]) for key in keys if key in value} if keys and value else value

    return keep(document, wanted[0])


class LookerStandIn(GitHost):
    """Its repository is the instance's own copy of the project's, which is `remote`."""

    client_id, client_secret = "id-4TmXq9", "secret-8Rk2VbN7"

    def __init__(self, folder):
        super().__init__(folder)
        self._ids, self._sessions = map(str, count(1)), {}
        self.models = {"shop": (PROJECT, ["orders"])}
        self.explores = {}  # by model and name
        self.looks, self.dashboards, self.lookml_dashboards, self.plans, self.alerts, self.history = (
            [] for _ in range(6)
        )
        self.users = []
        self.longest_page, self.longest_text = 1000, 10_000
        self.remote, self.branch = None, "dev-personal"
        self.lookml_errors = lambda files: []
        self.not_validated = []
        self._refreshed = None  # the Looks and dashboards that System Activity shows, if it is behind

    def stop_refreshing(self):
        """From here on, System Activity shows saved content as it is now."""
        self._refreshed = copy.deepcopy((self.looks, self.dashboards))

    def add_look(self, title, saved, deleted=False):
        self.looks.append({"id": next(self._ids), "title": title, "query": saved, "deleted": deleted})
        self.looks[-1]["updated_at"] = "2020-01-02T03:04:05.000+00:00"
        return self.looks[-1]

    def add_dashboard(self, title, *tiles, filters=(), listen=(), deleted=False, lookml=None):
        """A tile is a query, or a list of those that it merges."""
        elements = [{"id": "text", "query": None, "result_maker": None, "sources": [query(model=None, explore=None)]}]
        for tile in tiles:
            sources, key = tile if isinstance(tile, list) else [tile], next(self._ids)
            wires = [{"dashboard_filter_name": "f", "field": field} for field in listen]
            wiring = [{"model": each["model"], "view": each["view"], "listen": wires} for each in sources]
            maker = {"query": None if tile is sources else tile, "filterables": wiring}
            maker["merge_result_id"] = f"m{key}" if tile is sources else None
            elements.append(
                {"id": key, "lookml_link_id": key, "query": None, "result_maker": maker, "sources": sources}
            )
        found = {"id": lookml or next(self._ids), "title": title, "deleted": deleted, "dashboard_elements": elements}
        found["dashboard_filters"] = [{"model": "shop", "explore": "orders", "dimension": each} for each in filters]
        (self.lookml_dashboards if lookml else self.dashboards).append(found)
        return found

    def add_explore(self, model, name, project, **aliases):
        """Each alias has the view that it is of, and the project that defines that."""
        self.models.setdefault(model, (project, []))[1].append(name)
        fields = [
            {"view": alias, "original_view": view, "project_name": home, "source_file": f"{view}.view.lkml"}
            for alias, (view, home) in aliases.items()
        ]
        self.explores[model, name] = {"name": name, "view_name": name, "joins": [], "fields": {"dimensions": fields}}

    def expire_tokens(self):
        self._sessions.clear()

    @property
    def is_signed_out(self):
        return not self._sessions

    def api(self, request):
        path = request.path.removeprefix("/api/4.0")
        if (request.method, path) == ("POST", "/login"):
            return self._login(dict(parse_qsl(request.body.decode())))
        if request.token not in self._sessions:
            return reply(401, {"message": "Requires authentication."})
        if path.startswith(f"/projects/{PROJECT}/") or path in ("/session", "/logout", "/content_validation"):
            found = self._develop(request, f"{request.method} {path.rpartition('/')[2]}")
        elif (request.method, path) == ("POST", "/queries/run/json"):
            found = self._activity(request.json)
        else:
            found = self._read(path, request.query) if request.method == "GET" else None
        if found is None or isinstance(found, tuple):
            return found or reply(404, _NOT_FOUND)
        return reply(200, trimmed(found, request.query.get("fields", "")))

    def _login(self, form):
        if form != {"client_id": self.client_id, "client_secret": self.client_secret}:
            return 404, {"Content-Type": "text/html"}, b"<html>Looker Not Found (404)</html>"
        token = f"token{next(self._ids)}Zp4"
        self._sessions[token] = "production"
        return reply(200, {"access_token": token, "token_type": "Bearer", "expires_in": 3600})

    def _read(self, path, asked):
        if path == "/lookml_models":
            return [
                {"name": name, "project_name": project, "explores": [{"name": each} for each in explores]}
                for name, (project, explores) in self.models.items()
            ]
        if named := re.fullmatch(r"/lookml_models/(\w+)/explores/(\w+)", path):
            return self.explores.get(named.groups())
        if path == "/users":
            return [each for each in self.users if each["id"] in asked["ids"].split(",")]
        if path == "/scheduled_plans":
            return self.plans if asked.get("all_users") == "true" else []
        if named := re.fullmatch(r"/looks/(\d+)", path):
            return next((each for each in self.looks if each["id"] == named[1]), None)
        found = {
            "/looks/search": [each | {"query": None} for each in self.looks if not each["deleted"]],
            "/dashboards/search": [each for each in self.dashboards if not (each["deleted"] and "deleted" in asked)],
            "/dashboards/lookml/search": self.lookml_dashboards,
            "/alerts/search": self.alerts if asked.get("all_owners") == "true" else [],
        }.get(path)
        return found and found[int(asked["offset"]) :][: min(int(asked["limit"]), self.longest_page)]

    def _activity(self, body):
        explore, (looks, dashboards) = body["view"], self._refreshed or (self.looks, self.dashboards)
        shows_trash = body["filters"].get(f"{explore}.deleted_date") != "NULL"
        if explore == "history":
            days = int(body["filters"]["history.created_date"].removesuffix(" days"))
            rows = [({"history.query_run_count": runs}, each) for each, runs, age in self.history if age < days]
        elif explore == "look":
            looks = (each for each in looks if shows_trash or not each["deleted"])
            rows = [({"look.id": int(each["id"]), "look.title": each["title"]}, each["query"]) for each in looks]
        else:
            rows = [
                (
                    {
                        "dashboard.id": int(each["id"]),
                        "dashboard.title": each["title"],
                        "dashboard_element.id": tile["id"],
                    },
                    source,
                )
                for each in dashboards
                if shows_trash or not each["deleted"]
                for tile in each["dashboard_elements"]
                for source in tile["sources"]
            ]
        cells = (own | self._cells(each) for own, each in rows[: int(body["limit"])])
        return [{name: row[name] for name in body["fields"]} for row in cells]

    def _cells(self, saved):
        parts = saved | {"formatted_fields": saved["fields"]}
        return {
            f"query.{key}": json.dumps(value)[: self.longest_text] if isinstance(value, list | dict) else value
            for key, value in parts.items()
        }

    def _develop(self, request, call):
        is_dev = self._sessions[request.token] == "dev"
        if call == "DELETE logout":
            del self._sessions[request.token]
            return 204, {}, b""
        if call == "PATCH session":
            self._sessions[request.token] = request.json["workspace_id"]
            return {"workspace_id": request.json["workspace_id"], "sudo_user_id": None}
        if call == "PUT git_branch" and is_dev:
            assert "ref" not in request.json, "this would force-push"
            name = request.json["name"]
            if name not in self.repository.branches() and name in self.remote.branches():
                self._fetch(name)
            self.branch = name
        elif call == "POST reset_to_remote" and is_dev:
            self._fetch(self.branch)
            return 204, {}, b""
        elif call in ("POST validate", "GET content_validation"):
            source, branch = (self.repository, self.branch) if is_dev else (self.remote, "main")
            files = {path: source.read(path, branch) for path in source.files(branch)}
            if call == "POST validate":
                return {"errors": self.lookml_errors(files), "models_not_validated": self.not_validated}
            return {"content_with_errors": self._broken_looks(files)}
        elif call != "GET git_branch":
            return None
        name = self.branch if is_dev else "main"
        return {"name": name, "ref": (self.repository if is_dev else self.remote).branches().get(name)}

    def _fetch(self, branch):
        self.repository.git("fetch", "--quiet", self.remote.path, f"+{branch}:refs/heads/{branch}")

    def _broken_looks(self, files):
        views = (view for path, text in files.items() if path.endswith(".view.lkml") for view in views_in(text).items())
        known = {f"{name}.{field}" for name, view in views for field in view.fields}
        lost = ((look, [name for name in look["query"]["fields"] if name not in known]) for look in self.looks)
        return [
            {
                "id": str(position),
                "look": {"id": look["id"], "title": look["title"]},
                "dashboard": None,
                "errors": [{"message": f'Unknown field "{name}".', "field_name": name} for name in names],
            }
            for position, (look, names) in enumerate(each for each in lost if each[1])
        ]
