"""The pull requests from lookgen's branch into the target, as last seen. With plain git there are none."""

from lookgen.errors import SettingsError, TransientError
from lookgen.publish.clone import Clone
from lookgen.publish.forge import Forge, PullRequest, PullState
from lookgen.publish.forge_api import RefusedError
from lookgen.result.kinds import SyncResult


def stop_automatic_merges(forge: Forge) -> None:
    for request in forge.history():
        if request.state is PullState.OPEN and request.merges_itself:
            forge.cancel_merge_later(request)


def _starts_alike(listed: str, description: str) -> bool:
    """Whether two descriptions list the same change. A list of pull requests may cut the first short."""
    marker = listed.partition("\n")[0]
    return bool(marker) and description.startswith(marker)


class Pulls:
    def __init__(self, clone: Clone, forge: Forge | None, *, whole: bool = False) -> None:
        self._clone, self._forge = clone, forge
        self.history: list[PullRequest] = []
        self.open: PullRequest | None = None
        self.read(whole=whole)

    def read(self, *, whole: bool = False) -> None:
        found = self._forge.history(whole=whole) if self._forge else []
        for other in found:
            if other.state is PullState.OPEN and other.target != self._clone.target:
                raise SettingsError(
                    f'branch "{self._clone.branch}" has a pull request open into "{other.target}".',
                    advice=f"Give each target its own --branch, or close {other.url} and delete the branch.",
                )
        self.history = [each for each in found if each.target == self._clone.target]
        self.open = next((each for each in self.history if each.state is PullState.OPEN), None)

    def read_expecting_no_news(self) -> None:
        """Reads the pull requests again, and raises an error if one has been opened, merged or closed meanwhile."""
        earlier = [(each.number, each.state) for each in self.history]
        self.read()
        if earlier != [(each.number, each.state) for each in self.history]:
            raise TransientError("a pull request from lookgen's branch was opened, merged or closed during the run.")

    @property
    def merged(self) -> list[PullRequest]:
        return [each for each in self.history if each.state is PullState.MERGED]

    @property
    def last_ended(self) -> PullRequest | None:
        """Gives the latest pull request, unless one is open."""
        return self.history[0] if self.history and not self.open else None

    def has_merged(self, asked: SyncResult) -> bool:
        """Whether the merge that an earlier attempt asked for did happen."""
        if self._forge is None:
            self._clone.fetch_history()
            return self._clone.target_holds(asked.commit or "")
        return any((each.url, each.head) == (asked.pull_request, asked.commit) for each in self.merged)

    def whole_history(self) -> list[PullRequest]:
        """Lists the pull requests of every page, since nightly merges soon push a refusal off the first."""
        return Pulls(self._clone, self._forge, whole=True).history if self.history else []

    def described(self, request: PullRequest) -> PullRequest:
        return self._forge.read(request) if self._forge else request

    def open_or_update(self, forge: Forge, title: str, description: str) -> PullRequest:
        if self.open and (self.open.title, self.open.description.strip()) == (title, description.strip()):
            return self.open
        if self.open is None:
            self.read_expecting_no_news()
            last = self.last_ended
            is_merged = last and last.state is PullState.MERGED and _starts_alike(last.description, description)
            if is_merged and self._clone.target_has_moved():
                raise TransientError("another run has just merged the same change.")
        try:
            self.open = forge.edit(self.open, title, description) if self.open else forge.open(title, description)
        except RefusedError:
            self.read_expecting_no_news()
            raise
        return self.open

    def stop_automatic_merge(self) -> None:
        """Cancels the open pull request's automatic merge, which would take whatever the branch later holds."""
        if self._forge and self.open and self.open.merges_itself:
            self._forge.cancel_merge_later(self.open)
            self.open = self._forge.read(self.open)
            if self.open.merges_itself or self.open.state is not PullState.OPEN:
                raise TransientError(f"the automatic merge of {self.open.url} could not be cancelled in time.")
