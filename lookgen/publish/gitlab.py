"""Merge requests on GitLab."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from lookgen.errors import LookgenError, SettingsError
from lookgen.findings import Finding
from lookgen.network.retries import polling
from lookgen.plumbing.text import utf16_length
from lookgen.publish.forge import (
    PAGE_SIZE,
    Forge,
    Merge,
    MergeAnswer,
    PullRequest,
    PullState,
    Rules,
    Terms,
    in_pages,
    reviewers_skipped,
)
from lookgen.publish.forge_api import JsonApi, RefusedError, TokenError, reading_answer
from lookgen.publish.remote import Remote

_STATES = {"opened": PullState.OPEN, "locked": PullState.OPEN, "merged": PullState.MERGED, "closed": PullState.CLOSED}
_MERGES = {
    **dict.fromkeys(("unchecked", "checking", "preparing", "approvals_syncing"), Merge.CHECKING),
    "mergeable": Merge.READY,
    "conflict": Merge.CONFLICT,
    "need_rebase": Merge.BEHIND,
}
_DRAFT = "Draft: "  # the title is what makes it one
_RIGHTS = "the scope api and a role that may push and merge"


def is_gitlab(remote: Remote) -> bool:
    return remote.host.removeprefix("altssh.").startswith("gitlab.")


def api_of(remote: Remote) -> str:
    return f"{remote.origin or 'https://' + remote.host.removeprefix('altssh.')}/api/v4"


def gitlab(remote: Remote, api_url: str | None) -> Callable[[Terms], Forge]:
    if remote.username == "gitlab-ci-token":
        raise SettingsError(
            "a GitLab job's own token cannot open merge requests. "
            f"Set LOOKGEN_REPO_TOKEN to a project access token with {_RIGHTS}."
        )
    api = (api_url or api_of(remote)).rstrip("/")
    # GitLab may be installed under a path, which is no part of the project's.
    installed_at = urlsplit(api).path.removesuffix("/api/v4") if remote.origin else ""
    project = unquote(remote.path.removeprefix(installed_at)).strip("/").removesuffix(".git")
    if "/" not in project or "/-/" in project:
        raise SettingsError("repo is not a GitLab URL, such as https://gitlab.com/GROUP/PROJECT.git.")
    return partial(GitLab, api, project, remote.token or "")


class GitLab:
    text_limit = 65_000  # it takes more than anyone would read
    size_of = staticmethod(utf16_length)

    def __init__(self, api: str, project: str, token: str, terms: Terms) -> None:
        self._terms, self._users = terms, f"{api}/users"
        self._project = f"{api}/projects/{quote(project, safe='')}"
        self._root = f"{self._project}/merge_requests"
        self._api = JsonApi("GitLab", token, _RIGHTS)
        self.findings: list[Finding] = []

    @reading_answer("GitLab")
    def history(self, *, whole: bool = False) -> list[PullRequest]:
        ask = partial(self._api, "list merge requests", "GET", self._root, state="all", per_page=PAGE_SIZE)
        found = in_pages(lambda page: ask(source_branch=self._terms.branch, page=page), whole=whole)
        # A fork may have a branch of the same name.
        return [self._of(each) for each in found if each["source_project_id"] == each["target_project_id"]]

    def read(self, request: PullRequest) -> PullRequest:
        return self._of(self._api("read the merge request", "GET", f"{self._root}/{request.number}"))

    def open(self, title: str, description: str) -> PullRequest:
        body = {
            "source_branch": self._terms.branch,
            "target_branch": self._terms.target,
            "title": title,
            "description": description,
            "labels": ",".join(self._terms.labels),
            "reviewer_ids": [each for name in self._terms.reviewers for each in self._user_ids(name)],
            "squash": self._terms.method == "squash",
            "remove_source_branch": True,
        }
        return self._of(self._api("open the merge request", "POST", self._root, **body))

    def edit(self, request: PullRequest, title: str, description: str) -> PullRequest:
        url, title = f"{self._root}/{request.number}", _DRAFT + title if request.is_draft else title
        return self._of(self._api("update the merge request", "PUT", url, title=title, description=description))

    def close(self, request: PullRequest, description: str) -> None:
        url = f"{self._root}/{request.number}"
        self._api("close the merge request", "PUT", url, description=description, state_event="close")

    def merge(self, request: PullRequest, message: str) -> MergeAnswer:
        verdict = self._accept(request, message)
        if verdict.merge is not Merge.WAITING:
            return verdict
        if polling(lambda: self.read(request), lambda now: now.state is not PullState.OPEN).state is PullState.MERGED:
            return MergeAnswer(Merge.DONE)
        raise LookgenError(f"GitLab has not finished the merge, and still may: {request.url}")

    def merge_later(self, request: PullRequest, message: str) -> MergeAnswer:
        # In each, the second option is the first's name before GitLab 17.11.
        if self._has_trains:
            verdict = self._board(request, auto_merge=True, when_pipeline_succeeds=True)
        else:
            verdict = self._accept(request, message, auto_merge=True, merge_when_pipeline_succeeds=True)
        if verdict.merge is Merge.BLOCKED and request.verdict.reason.startswith("ci_"):
            return MergeAnswer(Merge.CHECKING, request.verdict.reason)  # it refuses until the pipeline has started
        return verdict

    def cancel_merge_later(self, request: PullRequest) -> None:
        self._api("cancel auto-merge", "POST", f"{self._root}/{request.number}/cancel_merge_when_pipeline_succeeds")

    @reading_answer("GitLab")
    def rules(self) -> Rules:
        methods = frozenset({"squash"}) if self._settings.get("squash_option") == "always" else None
        if not self._has_trains:
            return Rules(self._terms.method, methods)
        url = f"{self._project}/merge_trains/{quote(self._terms.target, safe='')}"
        return Rules(
            self._terms.method, methods, queued=len(self._api("read the merge train", "GET", url, scope="active"))
        )

    def enqueue(self, request: PullRequest) -> MergeAnswer:
        return self._board(request)

    @cached_property
    def _settings(self) -> Any:
        try:
            return self._api("read the project", "GET", self._project)
        except RefusedError:
            return {}

    @property
    def _has_trains(self) -> bool:
        """Whether the project has merge trains. A plain merge would go past the train, and make it start over."""
        return bool(self._settings.get("merge_trains_enabled"))

    def _board(self, request: PullRequest, **options: bool) -> MergeAnswer:
        url = f"{self._project}/merge_trains/merge_requests/{request.number}"
        try:
            self._api("add it to the merge train", "POST", url, **self._what(request), **options)
        except (TokenError, RefusedError) as error:
            return self._refusal(request, error)
        return MergeAnswer(Merge.WAITING)

    def _accept(self, request: PullRequest, message: str, **options: bool) -> MergeAnswer:
        try:
            answer = self._api(
                "merge the merge request",
                "PUT",
                f"{self._root}/{request.number}/merge",
                **self._what(request),
                squash_commit_message=message,
                merge_commit_message=message,
                should_remove_source_branch=True,
                **options,
            )
        except (TokenError, RefusedError) as error:
            return self._refusal(request, error)
        return MergeAnswer(Merge.DONE if self._of(answer).state is PullState.MERGED else Merge.WAITING)

    def _what(self, request: PullRequest) -> dict[str, object]:
        return {"sha": request.head, "squash": self._terms.method == "squash"}

    @reading_answer("GitLab")
    def _refusal(self, request: PullRequest, error: TokenError | RefusedError) -> MergeAnswer:
        """Turns an error into the reason why the merge was refused, or raises it if it is about something else."""
        if isinstance(error, TokenError) and error.status == 401:
            return MergeAnswer(Merge.BLOCKED, "the token's role may not merge into the target branch")
        if isinstance(error, TokenError) or error.kind not in (400, 405, 406, 409, 422):
            raise error
        if error.kind == 422:  # it was tried, and only the merge request says why it failed
            answer = self._api("read the merge request", "GET", f"{self._root}/{request.number}")
            if cause := self._api.words_of(answer.get("merge_error")):
                return MergeAnswer(Merge.FORBIDDEN, cause, "See the project's push rules and server hooks.")
        return MergeAnswer(Merge.MOVED if error.kind == 409 else Merge.BLOCKED, error.said)

    @reading_answer("GitLab")
    def _user_ids(self, name: str) -> list[int]:
        found = self._api("look up a reviewer", "GET", self._users, username=name.removeprefix("@"))
        if not found:
            self.findings.append(reviewers_skipped([name], "there is no such user"))
        return [user["id"] for user in found]

    @reading_answer("GitLab")
    def _of(self, answer: Any) -> PullRequest:
        status = answer.get("detailed_merge_status", "unknown; lookgen needs GitLab 15.6 or later")
        return PullRequest(
            number=answer["iid"],
            url=answer["web_url"],
            state=_STATES[answer["state"]],
            target=answer["target_branch"],
            opened=datetime.fromisoformat(answer["created_at"]),
            is_draft=bool(answer.get("draft")),
            title=answer["title"].removeprefix(_DRAFT),
            description=answer["description"] or "",
            head=answer["sha"],
            merges_itself=bool(answer.get("merge_when_pipeline_succeeds")),
            verdict=MergeAnswer(
                Merge.CHECKING if answer["state"] == "locked" else _MERGES.get(status, Merge.BLOCKED), status
            ),
        )
