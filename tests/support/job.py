import copy
import os
import shutil
from contextlib import nullcontext
from unittest.mock import patch

import pytest

import lookgen

BRANCH = "lookgen/sync"
ORDERS = "base/main/orders.view.lkml"
ADD, DROP = "ALTER TABLE orders ADD note TEXT", "ALTER TABLE orders DROP coupon"
_FIRST_MERGES = {}


class Job:
    """A nightly sync of a small warehouse to a Looker repository that has one commit.

    git's HTTP client is slow to start. So unless `over_http`, git reaches the service's repository on disk while
    nothing intercepts its requests.
    """

    def __init__(self, service, duck, *, over_http=True, **settings):
        self.over_http = over_http
        self.service, self.repository, self.duck = service, service.repository, duck
        self.settings = {
            "warehouse": duck.warehouse,
            "repo": service.url,
            "repo_token": service.token,
            "forge": service.name,
            "ignore": ["view-not-included", "nothing-to-explore"],  # its model is empty
            **settings,
        }
        duck.run("CREATE TABLE orders (id INT PRIMARY KEY, amount INT, coupon TEXT); CREATE TABLE users (id INT)")
        self._first_commit = self.repository.commit({"shop.model.lkml": 'connection: "shop"\n'})

    def sync(self, *statements, **settings):
        for statement in statements:
            self.duck.run(statement)
        on_disk = {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"url.{self.repository.path.as_uri()}.insteadOf",
            "GIT_CONFIG_VALUE_0": self.service.url,
        }
        with nullcontext() if self.over_http or self.service.intercept else patch.dict(os.environ, on_disk):
            return lookgen.sync(**self.settings | settings)

    def merge(self, *statements, **settings):
        return self.sync(*statements, auto_merge=True, **settings)

    def begin_merged(self):
        """As after a first `merge()` with no setting changed. That runs once for each service, and is then copied."""
        service, folder = self.service, self.repository.path
        assert not service.requests and self.repository.branches() == {"main": self._first_commit}
        if service.name not in _FIRST_MERGES:
            self.merge()
            files = {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
            _FIRST_MERGES[service.name] = copy.deepcopy((files, service.pulls, service.requests))
        files, service.pulls, service.requests = copy.deepcopy(_FIRST_MERGES[service.name])
        shutil.rmtree(folder)
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)

    def held(self, *statements, **settings):
        """Asks for a merge that must be held, and returns the reasons."""
        target = self.repository.branches()["main"]
        with pytest.raises(lookgen.NeedsPersonError) as raised:
            self.merge(*statements, **settings)
        assert raised.value.result.outcome == "held"
        assert self.repository.branches()["main"] == target
        return [hold.code for hold in raised.value.result.holds]

    def once(self, step, act):
        """Has `act` run, and perhaps answer, at the first request of that step."""
        pending = [act]
        self.service.intercept = lambda request: (
            pending.pop()(request) if pending and self.service.step_of(request) == step else None
        )

    def writes(self):
        """Requests so far that change something on the service."""
        assert self.over_http, "a push to the disk makes no request"
        return [
            request
            for request in self.service.requests
            if request.method in ("POST", "PUT", "PATCH")
            and not (request.path.endswith("upload-pack") or request.is_query)
        ]
