"""Pull requests on Azure DevOps, through its SDK."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from tempfile import mkdtemp
from typing import Any
from urllib.parse import quote

from lookgen.errors import LookgenError
from lookgen.findings import Finding
from lookgen.network import web
from lookgen.network.retries import polling
from lookgen.plumbing.redaction import redact
from lookgen.plumbing.text import one_line
from lookgen.publish.azure_address import AzureAddress, azure_address
from lookgen.publish.forge import (
    Forge,
    Merge,
    MergeAnswer,
    PullRequest,
    PullState,
    Rules,
    Terms,
    label_skipped,
    reviewers_skipped,
)
from lookgen.publish.forge_api import RefusedError, TokenError, reading_answer
from lookgen.publish.remote import Remote

_PAGE = 200
_NOBODY = "00000000-0000-0000-0000-000000000000"
_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_STATES = {"active": PullState.OPEN, "completed": PullState.MERGED, "abandoned": PullState.CLOSED}
# Only asking for the merge tells whether its policies are met.
_MERGES = {"queued": Merge.CHECKING, "conflicts": Merge.CONFLICT}
_STRATEGIES = {"squash": "squash", "merge": "noFastForward", "rebase": "rebase", "semi-linear": "rebaseMerge"}
_LIMIT_MERGE_TYPES = "fa4e907d-c16b-4a4c-9dfa-4916e5d171ab"  # a type of policy


def azure(remote: Remote, api_url: str | None) -> Callable[[Terms], Forge]:
    return partial(AzureDevOps, azure_address(remote, api_url), remote)


class AzureDevOps:
    # Completing by hand puts the title and the description among options that may have 4,000 characters as JSON.
    text_limit = 3400

    def __init__(self, address: AzureAddress, remote: Remote, terms: Terms) -> None:
        self._address, self._remote, self._terms = address, remote, terms
        self._refs = {"source_ref_name": f"refs/heads/{terms.branch}", "target_ref_name": f"refs/heads/{terms.target}"}
        self.findings: list[Finding] = []
        self._where = {"repository_id": address.repository, "project": address.project}
        _choose_cache_folder()
        from azure.devops.v7_0.git import GitClient

        self._git = self._client(GitClient)

    def size_of(self, text: str) -> int:
        """Counts as the longest JSON that it may become, with escapes for HTML's marks and for all but ASCII."""
        return len(json.dumps(text)) - len('""') + sum(map(text.count, "<>&'")) * len("u003c")

    @reading_answer("Azure DevOps")
    def history(self, *, whole: bool = False) -> list[PullRequest]:
        from azure.devops.v7_0.git import GitPullRequestSearchCriteria

        # The SDK does not encode it, so a + or a # in a branch's name would corrupt the query.
        criteria = GitPullRequestSearchCriteria(status="all", source_ref_name=quote(self._refs["source_ref_name"]))
        found: list[Any] = []
        with self._asking("list pull requests"):
            ask = partial(self._git.get_pull_requests, search_criteria=criteria, top=_PAGE, **self._where)
            while page := list(ask(skip=len(found))):
                found += page
        found.sort(key=lambda each: -each.pull_request_id)
        # A list cuts descriptions short.
        return [self._of(self._read(each.pull_request_id) if each.status == "active" else each) for each in found]

    def read(self, request: PullRequest) -> PullRequest:
        return self._of(self._read(request.number))

    def open(self, title: str, description: str) -> PullRequest:
        body = {
            **self._refs,
            "title": title,
            "description": description,
            "reviewers": [{"id": each} for each in self._reviewer_ids()],
        }
        try:
            return self._create(body | {"labels": [{"name": name} for name in self._terms.labels]})
        except RefusedError as error:
            if not self._terms.labels or error.kind == "GitPullRequestExistsException":
                raise
        # One label that the token may not create fails the whole call.
        request = self._create(body | {"labels": []})
        for name in self._terms.labels:
            try:
                with self._asking("label the pull request"):
                    self._git.create_pull_request_label({"name": name}, pull_request_id=request.number, **self._where)
            except RefusedError as error:
                self.findings.append(label_skipped(name, error.said, 'the permission "Create tag definition"'))
        return request

    def edit(self, request: PullRequest, title: str, description: str) -> PullRequest:
        return self._of(self._update(request, "update the pull request", title=title, description=description))

    def close(self, request: PullRequest, description: str) -> None:
        # The description goes first: a closed pull request cannot be edited.
        self._update(request, "update the pull request", description=description)
        self._update(request, "close the pull request", status="abandoned")

    def merge(self, request: PullRequest, message: str) -> MergeAnswer:
        options = {"last_merge_source_commit": {"commit_id": request.head}, **self._completion(message)}
        try:
            self._update(request, "merge the pull request", status="completed", **options)
        except RefusedError as error:
            if error.kind == "GitPullRequestStaleException":
                return MergeAnswer(Merge.MOVED)
            if "Policy" in str(error.kind):
                return MergeAnswer(Merge.BLOCKED, error.said)
            raise
        # The answer only says that the merge is queued.
        now = polling(
            lambda: self._read(request.number),
            lambda now: now.status != "active" or now.merge_status not in ("queued", "succeeded"),
        )
        reason = one_line(now.merge_failure_message or "")
        if now.status != "active":
            return MergeAnswer(Merge.DONE if now.status == "completed" and _head(now) == request.head else Merge.MOVED)
        if now.merge_status in ("rejectedByPolicy", "conflicts"):
            return MergeAnswer(_MERGES.get(now.merge_status, Merge.BLOCKED), reason)
        if now.merge_status == "failure":
            raise LookgenError(f"Azure DevOps did not merge {request.url}: {reason or 'it gives no reason'}")
        raise LookgenError(f"Azure DevOps has not finished the merge, and still may: {request.url}")

    @reading_answer("Azure DevOps")
    def merge_later(self, request: PullRequest, message: str) -> MergeAnswer:
        from azure.devops.v7_0.location import LocationClient

        with self._asking("say whose token this is"):
            me = self._client(LocationClient).get_connection_data().authenticated_user.id
        self._update(request, "set auto-complete", auto_complete_set_by={"id": me}, **self._completion(message))
        now = self.read(request)
        if now.state is PullState.MERGED:
            return MergeAnswer(Merge.DONE)
        return MergeAnswer(Merge.WAITING if now.merges_itself else Merge.BLOCKED)

    def cancel_merge_later(self, request: PullRequest) -> None:
        self._update(request, "cancel auto-complete", auto_complete_set_by={"id": _NOBODY})

    @reading_answer("Azure DevOps")
    def rules(self) -> Rules:
        try:
            with self._asking("read the branch's policies"):
                repository = self._git.get_repository(**self._where)  # its name will not do below
                policies = self._git.get_policy_configurations(
                    self._address.project,
                    repository.id,
                    self._refs["target_ref_name"],
                    _LIMIT_MERGE_TYPES,
                ).policy_configurations
        except (RefusedError, TokenError):
            return Rules(self._terms.method)
        limits = [_allowed(each.settings) for each in policies if each.is_enabled and each.is_blocking]
        return Rules(self._terms.method, frozenset(_STRATEGIES).intersection(*limits))

    def enqueue(self, request: PullRequest) -> MergeAnswer:
        return MergeAnswer(Merge.BLOCKED, "Azure DevOps has no merge queue")

    def _create(self, body: Mapping[str, object]) -> PullRequest:
        with self._asking("open the pull request"):
            return self._of(self._git.create_pull_request(body, **self._where))

    def _completion(self, message: str) -> dict[str, object]:
        options = {"merge_strategy": _STRATEGIES[self._terms.method], "merge_commit_message": message}
        return {"completion_options": {**options, "delete_source_branch": True, "bypass_policy": False}}

    def _reviewer_ids(self) -> list[str]:
        known = {name.lower(): name for name in self._terms.reviewers if _GUID.fullmatch(name)}
        reason = "no team of the project has that name or that member"
        try:
            if len(known) < len(self._terms.reviewers):
                known |= self._teams_and_members()
        except (RefusedError, TokenError):
            reason = "to look a name up, the token needs the scope Project and Team (read)"
        if unknown := [name for name in self._terms.reviewers if name.lower() not in known]:
            self.findings.append(reviewers_skipped(unknown, reason))
        return [known[name.lower()] for name in self._terms.reviewers if name.lower() in known]

    def _teams_and_members(self) -> dict[str, str]:
        """Maps the names of the project's teams and their members to ids.

        The service that knows every identity is on another host, where the token is not sent.
        """
        from azure.devops.v7_0.core import CoreClient

        core, project = self._client(CoreClient), self._address.project
        ids: dict[str, str] = {}
        with self._asking("list the project's teams"):
            for team in core.get_teams(project, top=1000):
                members = core.get_team_members_with_extended_properties(project, team.id, top=1000)
                ids |= {(each.identity.unique_name or "").lower(): each.identity.id for each in members}
                ids[team.name.lower()] = team.id
        return ids

    def _read(self, number: int) -> Any:
        with self._asking("read the pull request"):
            return self._git.get_pull_request(pull_request_id=number, **self._where)

    def _update(self, request: PullRequest, action: str, **body: object) -> Any:
        with self._asking(action):
            return self._git.update_pull_request(body, pull_request_id=request.number, **self._where)

    @reading_answer("Azure DevOps")
    def _of(self, answer: Any) -> PullRequest:
        setter, opened = answer.auto_complete_set_by, answer.creation_date or datetime.now(UTC)
        return PullRequest(
            number=answer.pull_request_id,
            url=self._address.page_of(answer.pull_request_id),
            state=_STATES[answer.status],
            target=answer.target_ref_name.removeprefix("refs/heads/"),
            opened=opened.replace(tzinfo=opened.tzinfo or UTC),
            is_draft=bool(answer.is_draft),
            title=answer.title or "",
            description=answer.description or "",
            head=_head(answer),
            merges_itself=setter is not None and setter.id != _NOBODY,
            verdict=MergeAnswer(_MERGES.get(answer.merge_status, Merge.READY)),
        )

    def _client(self, kind: Any) -> Any:
        # Built directly: a Connection may look the service up on another host, and take the token there.
        client = kind(self._address.api)
        sign = web.signing(self._remote.authorization or "")
        client.config.session_configuration_callback = lambda *_, **options: options | {"auth": sign}
        client.config.connection.timeout = web.REQUEST_LIMIT
        # Its own retries cover only reads, and hide the status and Retry-After.
        client.config.retry_policy.retries = 0
        client.config.retry_policy.policy.status_forcelist = ()
        client.config.hooks.append(self._check_answer)
        return client

    def _check_answer(self, response: Any, *_: object, **__: object) -> None:
        web.check_available(self._failure, response)
        if response.status_code == 401 or response.is_redirect or web.is_sign_in_page(response):
            raise TokenError("Azure DevOps", "the scope Code (read and write)", response.status_code)

    @contextmanager
    def _asking(self, action: str) -> Iterator[None]:
        from msrest.exceptions import ClientException

        self._failure = f"Azure DevOps did not {action}"
        try:
            yield
        except (ClientException, OSError, ValueError) as error:
            if isinstance(cause := getattr(error, "inner_exception", None) or error, OSError):
                raise web.unreachable(self._failure, cause) from None
            said = one_line(redact(str(getattr(error, "message", error)), self._remote.secrets))[:500]
            raise RefusedError(self._failure, getattr(error, "type_key", None) or "", said) from None


def _allowed(settings: Mapping[str, object]) -> set[str]:
    """Gives the merge methods that a policy allows. An older policy says only whether to squash."""
    flags = {name: f"allow{each[0].upper()}{each[1:]}" for name, each in _STRATEGIES.items()}
    allowed = {name for name, flag in flags.items() if settings.get(flag)}
    return allowed or {"squash" if settings.get("useSquashMerge") else "merge"}


def _head(answer: Any) -> str | None:
    commit = answer.last_merge_source_commit
    return str(commit.commit_id) if commit else None


def _choose_cache_folder() -> None:
    """Gives the SDK a temporary cache folder if the home folder is read-only, where importing it would fail."""
    if not os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111 - Path.home() may raise
        os.environ.setdefault("AZURE_DEVOPS_CACHE_DIR", mkdtemp(prefix="lookgen-azure-"))
