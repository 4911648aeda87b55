"""Pull requests on Azure DevOps, through its SDK."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from tempfile import mkdtemp
from typing import Any
from urllib.parse import quote

from lookgen.errors import LookgenError
from lookgen.publish.azure_address import AzureAddress
from lookgen.publish.forge import Merge, PullRequest, State
from lookgen.publish.remote import TOKEN_ADVICE, Remote
from lookgen.redaction import redact
from lookgen.text import one_line

log = logging.getLogger(__name__)

REQUEST_LIMIT = 60
MERGE_LIMIT = 300

_PAGE = 200
_NOBODY = "00000000-0000-0000-0000-000000000000"
_STATES = {"active": State.OPEN, "completed": State.MERGED, "abandoned": State.CLOSED}
_STRATEGIES = {"squash": "squash", "merge": "noFastForward", "rebase": "rebase"}


class _RefusedError(LookgenError):
    def __init__(self, message: str, kind: str, said: str) -> None:
        super().__init__(message)
        self.kind, self.said = kind, said


class AzureDevOps:
    description_limit = 4000

    def __init__(self, address: AzureAddress, remote: Remote, branch: str, target: str, method: str) -> None:
        self._address, self._remote, self._strategy = address, remote, _STRATEGIES[method]
        self._refs = {"source_ref_name": f"refs/heads/{branch}", "target_ref_name": f"refs/heads/{target}"}
        self._where = {"repository_id": address.repository, "project": address.project}
        _choose_cache_folder()
        from azure.devops.v7_0.git import GitClient

        self._git = self._client(GitClient)

    def history(self) -> list[PullRequest]:
        from azure.devops.v7_0.git import GitPullRequestSearchCriteria

        # The SDK does not encode these, so a + or a # in a branch's name would corrupt the query.
        criteria = GitPullRequestSearchCriteria(status="all", **{k: quote(v) for k, v in self._refs.items()})
        found: list[Any] = []
        with self._asking("list pull requests"):
            while page := self._git.get_pull_requests(
                search_criteria=criteria, skip=len(found), top=_PAGE, **self._where
            ):
                found += page
        found.sort(key=lambda each: -each.pull_request_id)
        # A list cuts descriptions short.
        return [self._of(self._read(each.pull_request_id) if each.status == "active" else each) for each in found]

    def open(self, title: str, description: str) -> PullRequest:
        with self._asking("open the pull request"):
            body = {**self._refs, "title": title, "description": description}
            return self._of(self._git.create_pull_request(body, **self._where))

    def edit(self, request: PullRequest, title: str, description: str) -> PullRequest:
        return self._of(self._update(request, "update the pull request", title=title, description=description))

    def close(self, request: PullRequest, description: str) -> None:
        # The description goes first: a closed pull request cannot be edited.
        self._update(request, "update the pull request", description=description)
        self._update(request, "close the pull request", status="abandoned")

    def merge(self, request: PullRequest, commit: str, message: str) -> tuple[Merge, str]:
        log.info("Waiting for Azure DevOps to try the merge")
        trial = self._wait(request, lambda now: now.merge_status != "queued" and _head(now) == commit)
        if trial.status != "active":
            return self._ending(trial, commit)
        if _head(trial) != commit:
            return Merge.MOVED, ""
        if trial.merge_status == "conflicts":
            return Merge.CONFLICT, ""
        try:
            self._update(
                request,
                "merge the pull request",
                status="completed",
                last_merge_source_commit={"commit_id": commit},
                completion_options=self._completion(message),
            )
        except _RefusedError as error:
            if error.kind == "GitPullRequestStaleException":
                return Merge.MOVED, ""
            if "Policy" in error.kind:
                return Merge.BLOCKED, error.said
            raise
        log.info("Waiting for the merge")
        # The answer only says that the merge is queued.
        return self._ending(self._wait(request, lambda now: now.merge_status not in ("queued", "succeeded")), commit)

    def merge_later(self, request: PullRequest, message: str) -> Merge:
        from azure.devops.v7_0.location import LocationClient

        with self._asking("say whose token this is"):
            me = self._client(LocationClient).get_connection_data().authenticated_user.id
        options = {"auto_complete_set_by": {"id": me}, "completion_options": self._completion(message)}
        self._update(request, "set auto-complete", **options)
        now = self._of(self._read(request.number))
        if now.state is State.MERGED:
            return Merge.DONE
        return Merge.WAITING if now.merges_itself else Merge.BLOCKED

    def cancel_merge_later(self, request: PullRequest) -> PullRequest:
        return self._of(self._update(request, "cancel auto-complete", auto_complete_set_by={"id": _NOBODY}))

    def _ending(self, now: Any, commit: str) -> tuple[Merge, str]:
        if now.status == "completed":
            return (Merge.DONE if _head(now) == commit else Merge.MOVED), ""
        if now.merge_status == "rejectedByPolicy":
            return Merge.BLOCKED, one_line(now.merge_failure_message or "")
        if now.merge_status == "conflicts":
            return Merge.CONFLICT, ""
        page = self._address.page_of(now.pull_request_id)
        if now.status == "active" and now.merge_status != "failure":
            raise LookgenError(f"Azure DevOps has not finished the merge after {MERGE_LIMIT} s, and still may: {page}")
        reason = one_line(now.merge_failure_message or f"it is {now.status}")
        raise LookgenError(f"Azure DevOps did not merge {page}: {reason}")

    def _completion(self, message: str) -> dict[str, object]:
        return {
            "merge_strategy": self._strategy,
            "merge_commit_message": message,
            "delete_source_branch": True,
            "bypass_policy": False,
        }

    def _wait(self, request: PullRequest, is_ready: Callable[[Any], bool]) -> Any:
        deadline = time.monotonic() + MERGE_LIMIT
        for attempt in count():
            now = self._read(request.number)
            if now.status != "active" or is_ready(now) or time.monotonic() > deadline:
                break
            time.sleep(min(0.1 * 2**attempt, 5))
        return now

    def _read(self, number: int) -> Any:
        with self._asking("read the pull request"):
            return self._git.get_pull_request(pull_request_id=number, **self._where)

    def _update(self, request: PullRequest, action: str, **body: object) -> Any:
        with self._asking(action):
            return self._git.update_pull_request(body, pull_request_id=request.number, **self._where)

    def _of(self, answer: Any) -> PullRequest:
        setter = answer.auto_complete_set_by
        return PullRequest(
            number=answer.pull_request_id,
            url=self._address.page_of(answer.pull_request_id),
            state=_STATES[answer.status],
            title=answer.title,
            description=answer.description or "",
            head=_head(answer),
            merges_itself=setter is not None and setter.id != _NOBODY,
        )

    def _client(self, kind: Any) -> Any:
        from msrest.authentication import BasicTokenAuthentication

        scheme, _, credential = (self._remote.authorization or "").partition(" ")
        credentials = BasicTokenAuthentication({"access_token": credential})
        credentials.scheme = scheme
        # Built directly: a Connection may look the service up on another host, and take the token there.
        client = kind(self._address.api, credentials)
        client.config.connection.timeout = REQUEST_LIMIT
        client.config.hooks.append(_check_signed_in)
        return client

    @contextmanager
    def _asking(self, action: str) -> Iterator[None]:
        from msrest.exceptions import ClientException

        try:
            yield
        except (ClientException, ValueError) as error:
            said = one_line(redact(str(getattr(error, "message", error)), self._remote.secrets))[:500]
            kind = getattr(error, "type_key", None) or ""
            raise _RefusedError(f"Azure DevOps did not {action}: {said}", kind, said) from None


def _check_signed_in(response: Any, *_: object, **__: object) -> None:
    """A bad token may get a sign-in page, or a redirect to one, in place of a 401."""
    if response.status_code in (203, 401) or response.is_redirect:
        raise LookgenError(f"Azure DevOps rejected the token.\n{TOKEN_ADVICE} with the scope Code (read and write).")


def _head(answer: Any) -> str | None:
    commit = answer.last_merge_source_commit
    return str(commit.commit_id) if commit else None


def _choose_cache_folder() -> None:
    """The SDK makes a cache folder in the home folder on import, and fails where that is read-only."""
    if not os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111 - Path.home() may raise
        os.environ.setdefault("AZURE_DEVOPS_CACHE_DIR", mkdtemp(prefix="lookgen-azure-"))
