"""A stand-in for Azure DevOps's pull requests, with the service's known traps."""

import re
from dataclasses import dataclass
from uuid import uuid4

from tests.support.git_host import GitHost, reply

ME = "11111111-2222-3333-4444-555555555555"
NOBODY = "00000000-0000-0000-0000-000000000000"
_LOCATIONS = [
    (
        "9946fd70-0d40-406e-b686-b4744cbbcc37",
        "git",
        "pullRequests",
        "{project}/_apis/{area}/repositories/{repositoryId}/{resource}/{pullRequestId}",
    ),
    ("00d9565f-ed9c-4a06-9a50-00e7896ccab4", "Location", "ConnectionData", "_apis/{resource}"),
]
_EDITABLE = {
    "status",
    "title",
    "description",
    "completionOptions",
    "autoCompleteSetBy",
    "lastMergeSourceCommit",
}


def refusal(status, kind, message):
    return reply(status, {"$id": "1", "message": message, "typeKey": kind, "errorCode": 0, "eventId": 3000})


@dataclass
class Pull:
    number: int
    source: str
    target: str
    title: str
    description: str
    state: str = "active"
    head: str | None = None
    merge_status: str = "queued"
    merges_itself: bool = False
    completing: bool = False
    options: dict | None = None

    @property
    def is_open(self):
        return self.state == "active"


class AzureStandIn(GitHost):
    def __init__(self, folder):
        # The SDK caches routes by URL, and a port may come round again.
        self._organisation = f"/Acme{uuid4().hex[:8]}"
        self.repository_path = f"{self._organisation}/My BI/_git/looker"
        super().__init__(folder)
        self.pulls = []
        self.policy_met = True

    def close_by_hand(self):
        self.pulls[-1].state = "abandoned"

    def merge_by_hand(self, *, squash=True, delete_branch=True):
        pull = self.pulls[-1]
        pull.head = self.repository.branches()[pull.source]
        self.repository.merge(pull.target, pull.source, squash=squash)
        if delete_branch:
            self.repository.git("update-ref", "-d", f"refs/heads/{pull.source}")
        pull.state, pull.merge_status = "completed", "succeeded"

    def is_merge(self, request):
        return request.method == "PATCH" and request.json.get("status") == "completed"

    def meet_policy(self):
        self.policy_met = True
        if self.pulls[-1].is_open and self.pulls[-1].merges_itself:
            self._complete(self.pulls[-1])

    def api(self, request):
        if request.token != self.token:
            return 401, {}, b""
        path = request.path.lower().removeprefix(self._organisation.lower())
        if request.method == "OPTIONS":
            keys = ("id", "area", "resourceName", "routeTemplate")
            versions = {
                "resourceVersion": 2,
                "minVersion": "1.0",
                "maxVersion": "7.2",
                "releasedVersion": "7.1",
            }
            return self._list([dict(zip(keys, row, strict=True)) | versions for row in _LOCATIONS])
        if path == "/_apis/connectiondata":
            return reply(200, {"authenticatedUser": {"id": ME}})
        route = re.fullmatch(r"/my bi/_apis/git/repositories/looker/pullrequests(?:/(\d+))?", path)
        if not route:
            return refusal(404, "GitRepositoryNotFoundException", "TF401019: no such repository.")
        if request.method != "GET" and len(request.json.get("description", "").encode("utf-16-le")) > 8000:
            return refusal(400, "InvalidArgumentValueException", "The description is too long.")
        if not route[1]:
            return self._search(request.query) if request.method == "GET" else self._create(request.json)
        pull = self.pulls[int(route[1]) - 1]
        return self._get(pull) if request.method == "GET" else self._update(pull, request.json)

    def _list(self, items):
        return reply(200, {"count": len(items), "value": items})

    def _search(self, query):
        refs = [query[f"searchCriteria.{end}RefName"].removeprefix("refs/heads/") for end in ("source", "target")]
        status = query.get("searchCriteria.status", "active")
        found = [p for p in reversed(self.pulls) if [p.source, p.target] == refs and status in ("all", p.state)]
        page = found[int(query.get("$skip", 0)) :][: int(query.get("$top", 100))]
        return self._list([self._document(pull) | {"description": pull.description[:400]} for pull in page])

    def _create(self, body):
        source, target = (body[f"{end}RefName"].removeprefix("refs/heads/") for end in ("source", "target"))
        if not {source, target} <= self.repository.branches().keys():
            return refusal(400, "GitPullRequestCannotBeActivated", "TF401398: a branch does not exist.")
        if any(pull.is_open and (pull.source, pull.target) == (source, target) for pull in self.pulls):
            return refusal(409, "GitPullRequestExistsException", "TF401179: an active one already exists.")
        self.pulls.append(Pull(len(self.pulls) + 1, source, target, body["title"], body["description"]))
        return reply(201, self._document(self.pulls[-1]))

    def _get(self, pull):
        """Answers with what it knew, and only then catches up, as the service's background jobs do."""
        answer = reply(200, self._document(pull))
        if pull.is_open and pull.completing:
            self._complete(pull)
        elif pull.is_open:
            pull.head = self.repository.branches().get(pull.source)
            clean = self.repository.merged_tree(pull.target, pull.source)
            pull.merge_status = "succeeded" if clean else "conflicts"
        return answer

    def _update(self, pull, body):
        if not pull.is_open or body.keys() - _EDITABLE:
            return refusal(400, "GitPullRequestNotEditableException", "TF401181: it cannot be edited.")
        pull.options = body.get("completionOptions", pull.options)
        if body.get("status") == "completed":
            if body["lastMergeSourceCommit"]["commitId"] != self.repository.branches()[pull.source]:
                return refusal(409, "GitPullRequestStaleException", "TF401192: the source has been modified.")
            if not self.policy_met and not pull.options.get("bypassPolicy"):
                return refusal(403, "GitPullRequestUpdateRejectedByPolicyException", "A reviewer must approve.")
            pull.completing, pull.merge_status = True, "queued"
        elif "status" in body:
            pull.state = body["status"]
        if setter := body.get("autoCompleteSetBy"):
            if setter["id"] not in (ME, NOBODY):
                return refusal(400, "InvalidArgumentValueException", "Auto-complete is set only for oneself.")
            pull.merges_itself = setter["id"] == ME
            pull.completing = pull.merges_itself and self.policy_met
        pull.title = body.get("title", pull.title)
        pull.description = body.get("description", pull.description)
        return reply(200, self._document(pull))

    def _complete(self, pull):
        options = pull.options
        self.merge_by_hand(squash=options["mergeStrategy"] == "squash", delete_branch=options["deleteSourceBranch"])

    def _document(self, pull):
        document = {
            "pullRequestId": pull.number,
            "status": pull.state,
            "mergeStatus": None if pull.state == "abandoned" else pull.merge_status,
            "title": pull.title,
            "description": pull.description,
            "sourceRefName": f"refs/heads/{pull.source}",
            "targetRefName": f"refs/heads/{pull.target}",
            "createdBy": {"id": ME},
            "lastMergeSourceCommit": pull.head and {"commitId": pull.head},
            "autoCompleteSetBy": {"id": ME} if pull.merges_itself else None,
        }
        return {key: value for key, value in document.items() if value is not None}
