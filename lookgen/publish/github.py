"""Pull requests on GitHub and GitHub Enterprise."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import quote

from lookgen.errors import SettingsError, TransientError
from lookgen.findings import Finding
from lookgen.network.retries import RATE_LIMIT_PAUSE, retrying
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
    label_skipped,
    reviewers_skipped,
)
from lookgen.publish.forge_api import JsonApi, RefusedError, reading_answer
from lookgen.publish.remote import Remote

_VERDICTS = {
    # "unstable" is about checks that are not required.
    **dict.fromkeys(("clean", "has_hooks", "unstable"), MergeAnswer(Merge.READY)),
    "unknown": MergeAnswer(Merge.CHECKING),
    "dirty": MergeAnswer(Merge.CONFLICT),
    "behind": MergeAnswer(Merge.BEHIND, "the branch must be up to date"),
    "blocked": MergeAnswer(Merge.BLOCKED, "a required review or check is missing"),
}
_UNFINISHED = "\n<!-- labels and reviewers are to come -->"
_TEAM_ID = re.compile(r"\b(T_|MDQ6VGVhb)")  # the second is the older form
_METHODS = {"squash": "squashMergeAllowed", "merge": "mergeCommitAllowed", "rebase": "rebaseMergeAllowed"}
# The REST API shows none of this. The two are asked for apart, since an older server has no queues.
_QUEUE = "mergeQueue(branch: $branch) { entries { totalCount } }"
_PROTECTION = (
    " ".join(_METHODS.values())
    + " ref(qualifiedName: $branch) { refUpdateRule { requiresSignatures requiresLinearHistory } }"
)


def is_github(remote: Remote) -> bool:
    return remote.host.removeprefix("ssh.").startswith("github.") or remote.host.endswith(".ghe.com")


def api_of(remote: Remote) -> str:
    host = remote.host.removeprefix("ssh.")
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host}"
    return f"{remote.origin or f'https://{remote.host}'}/api/v3"


def github(remote: Remote, api_url: str | None) -> Callable[[Terms], Forge]:
    path = re.fullmatch(r"/([\w.-]+)/([\w.-]+?)(?:\.git)?/?", remote.path)
    if not path:
        raise SettingsError("repo is not a GitHub URL, such as https://github.com/OWNER/REPO.")
    return partial(GitHub, (api_url or api_of(remote)).rstrip("/"), path[1], path[2], remote.token or "")


class GitHub:
    text_limit = 65_000
    size_of = staticmethod(utf16_length)

    def __init__(self, api: str, owner: str, repository: str, token: str, terms: Terms) -> None:
        self._owner, self._repository, self._terms = owner, repository, terms
        self._root, self._graphql = f"{api}/repos/{owner}/{repository}", f"{api.removesuffix('/v3')}/graphql"
        self._api = JsonApi("GitHub", token, "write access to the repository's contents and pull requests")
        self._node_ids: dict[int, str] = {}
        self.findings: list[Finding] = []

    @reading_answer("GitHub")
    def history(self, *, whole: bool = False) -> list[PullRequest]:
        head, url = f"{self._owner}:{self._terms.branch}", f"{self._root}/pulls"
        ask = partial(self._api, "list pull requests", "GET", url, state="all", head=head, per_page=PAGE_SIZE)
        return list(map(self._of, in_pages(lambda page: ask(page=page), whole=whole)))

    def read(self, request: PullRequest) -> PullRequest:
        return self._of(self._about("read the pull request", "GET", f"pulls/{request.number}"))

    def open(self, title: str, description: str) -> PullRequest:
        # Labels and reviewers take calls of their own. If the run ends first, the next finds a description to mend.
        pending = _UNFINISHED if self._terms.labels or self._terms.reviewers else ""
        body = {"title": title, "body": description + pending, "head": self._terms.branch, "base": self._terms.target}
        try:
            request = self._of(self._api("open the pull request", "POST", f"{self._root}/pulls", **body))
        except RefusedError as error:
            if "already exists" in error.said:  # though no list may show it yet
                raise TransientError(str(error)) from None
            raise
        return self.edit(request, title, description) if pending else request

    def edit(self, request: PullRequest, title: str, description: str) -> PullRequest:
        # One by one, since one that is refused fails the whole call.
        for label in self._terms.labels:
            self._label(request, label)
        for reviewer in self._terms.reviewers:
            self._ask_for_review(request, reviewer)
        path = f"pulls/{request.number}"
        return self._of(self._about("update the pull request", "PATCH", path, title=title, body=description))

    def close(self, request: PullRequest, description: str) -> None:
        self._about("close the pull request", "PATCH", f"pulls/{request.number}", body=description, state="closed")

    def merge(self, request: PullRequest, message: str) -> MergeAnswer:
        subject, _, body = message.partition("\n")
        try:
            self._api(
                "merge the pull request",
                "PUT",
                f"{self._root}/pulls/{request.number}/merge",
                sha=request.head,
                merge_method=self._terms.method,
                commit_title=subject,
                commit_message=body.strip(),
            )
        except RefusedError as error:
            if error.kind == 409:
                return MergeAnswer(Merge.MOVED)
            if error.kind != 405:
                raise
            return MergeAnswer(Merge.TARGET_MOVED if "branch was modified" in error.said else Merge.BLOCKED, error.said)
        return MergeAnswer(Merge.DONE)

    def merge_later(self, request: PullRequest, message: str) -> MergeAnswer:
        subject, _, body = message.partition("\n")
        options = {"expectedHeadOid": request.head, "mergeMethod": self._terms.method.upper()}
        options |= {"commitHeadline": subject, "commitBody": body.strip()}
        try:
            self._mutate("set auto-merge", "enablePullRequestAutoMerge", request, **options)
        except RefusedError as error:
            if re.search("(clean|unstable) status", error.said) and request.verdict.merge is Merge.BLOCKED:
                return MergeAnswer(Merge.CHECKING, "its checks ended just as auto-merge was asked for")
            return MergeAnswer(Merge.BLOCKED, error.said)
        return MergeAnswer(Merge.WAITING)

    def cancel_merge_later(self, request: PullRequest) -> None:
        if self._is_queued(request.number):
            self._mutate("take it out of the merge queue", "dequeuePullRequest", request, "id")
        else:
            self._mutate("cancel auto-merge", "disablePullRequestAutoMerge", request)

    @reading_answer("GitHub")
    def rules(self) -> Rules:
        """Reads the target's rules, from both its classic protection and its rulesets."""
        repository = self._look_up(_PROTECTION, branch=f"refs/heads/{self._terms.target}")
        queue = _within(self._look_up(_QUEUE, branch=self._terms.target), "mergeQueue")
        classic = _within(repository, "ref", "refUpdateRule")
        rules = []
        with suppress(RefusedError):  # not every plan or server has rulesets
            url = f"{self._root}/rules/branches/{quote(self._terms.target, safe='')}"
            rules = self._api("read the branch's rules", "GET", url, per_page=100)
        kinds = {rule["type"] for rule in rules}
        needs_signatures = bool(classic.get("requiresSignatures")) or "required_signatures" in kinds
        if queue or "merge_queue" in kinds:  # which has a method of its own
            return Rules(self._terms.method, None, needs_signatures, _within(queue, "entries").get("totalCount", 0))
        methods = {method for method, flag in _METHODS.items() if repository.get(flag) is not False}
        for rule in rules:
            methods &= set(_within(rule, "parameters").get("allowed_merge_methods") or methods)
        if classic.get("requiresLinearHistory") or "required_linear_history" in kinds:
            methods.discard("merge")
        return Rules(self._terms.method, frozenset(methods), needs_signatures)

    def enqueue(self, request: PullRequest) -> MergeAnswer:
        try:
            self._mutate("add it to the merge queue", "enqueuePullRequest", request, expectedHeadOid=request.head)
        except RefusedError as error:
            return MergeAnswer(Merge.BLOCKED, error.said)
        return MergeAnswer(Merge.WAITING)

    def _label(self, request: PullRequest, label: str) -> None:
        try:
            self._about("label the pull request", "POST", f"issues/{request.number}/labels", labels=[label])
        except RefusedError as error:
            self.findings.append(label_skipped(label, error.said, "write access to issues"))

    def _ask_for_review(self, request: PullRequest, reviewer: str) -> None:
        organisation, _, name = reviewer.removeprefix("@").rpartition("/")
        who = {"team_reviewers" if organisation else "reviewers": [name]}
        try:
            self._about("ask for a review", "POST", f"pulls/{request.number}/requested_reviewers", **who)
        except RefusedError as error:
            fix = "A team needs a token that may read the organisation's members, which a workflow's own may not."
            skipped = partial(reviewers_skipped, [reviewer], error.said)
            self.findings.append(skipped(fix) if _TEAM_ID.search(error.said) else skipped())

    def _about(self, action: str, method: str, path: str, /, **values: object) -> Any:
        """Makes a repeatable call about one pull request, and tries again while a new one is not yet visible."""

        def call() -> Any:
            try:
                return self._api(action, method, f"{self._root}/{path}", **values)
            except RefusedError as error:
                is_unseen = "Could not resolve to a node" in error.said and not _TEAM_ID.search(error.said)
                if error.kind == 404 or is_unseen:
                    raise TransientError(str(error)) from None
                raise

        return retrying(call)

    def _mutate(
        self, action: str, name: str, request: PullRequest, key: str = "pullRequestId", /, **options: object
    ) -> None:
        query = (
            f"mutation($input: {name[0].upper()}{name[1:]}Input!) {{ {name}(input: $input) {{ clientMutationId }} }}"
        )
        if errors := self._graph(action, query, input={key: self._node_ids[request.number], **options}).get("errors"):
            raise RefusedError(f"GitHub did not {action}", 200, self._api.words_of(errors))

    def _is_queued(self, number: int) -> bool:
        found = self._look_up("pullRequest(number: $number) { isInMergeQueue }", number=number)
        return bool(_within(found, "pullRequest").get("isInMergeQueue"))

    def _look_up(self, fields: str, **variables: str | int) -> dict[str, Any]:
        """Queries fields of the repository, and gives those that the server knows of and the token may read."""
        variables |= {"owner": self._owner, "name": self._repository}
        head = ", ".join(
            f"${name}: {'Int' if isinstance(each, int) else 'String'}!" for name, each in variables.items()
        )
        query = f"query({head}) {{ repository(owner: $owner, name: $name) {{ {fields} }} }}"
        try:
            answer = self._graph("read the repository", query, **variables)
        except RefusedError:
            return {}
        return _within(answer, "data", "repository")

    @reading_answer("GitHub")
    def _graph(self, action: str, query: str, /, **variables: object) -> Any:
        """Sends a GraphQL query. A refusal comes with status 200, in the answer's `errors`."""
        answer = self._api(action, "POST", self._graphql, query=query, variables=variables)
        if any(error.get("type") == "RATE_LIMITED" for error in answer.get("errors") or ()):
            raise TransientError(f"GitHub did not {action}: too many requests.", wait=RATE_LIMIT_PAUSE)
        return answer

    @reading_answer("GitHub")
    def _of(self, answer: Any) -> PullRequest:
        self._node_ids[answer["number"]] = answer["node_id"]
        status = "unknown" if answer.get("mergeable") is None else answer["mergeable_state"]
        ended = PullState.MERGED if answer.get("merged_at") else PullState.CLOSED
        # Once it is in the queue, auto_merge is null.
        is_armed = answer.get("auto_merge") or (answer["state"] == "open" and self._is_queued(answer["number"]))
        return PullRequest(
            number=answer["number"],
            url=answer["html_url"],
            state=PullState.OPEN if answer["state"] == "open" else ended,
            target=answer["base"]["ref"],
            opened=datetime.fromisoformat(answer["created_at"]),
            is_draft=bool(answer.get("draft")),
            title=answer["title"],
            description=answer["body"] or "",
            head=answer["head"]["sha"],
            merges_itself=bool(is_armed),
            verdict=_VERDICTS.get(status, MergeAnswer(Merge.BLOCKED, f"its state is {status}")),
        )


def _within(document: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Follows the keys into nested JSON, and gives an empty object if one is missing or null."""
    for key in keys:
        document = document.get(key) or {}
    return document
