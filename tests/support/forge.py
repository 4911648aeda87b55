"""What the stand-ins for the three services share: pull requests that merge in a real repository."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.support.git_host import GitHost


@dataclass
class Pull:
    number: int
    source: str
    target: str
    title: str
    description: str
    labels: list = field(default_factory=list)
    reviewers: list = field(default_factory=list)
    state: str = "open"
    is_draft: bool = False
    opened: str = field(default_factory=lambda: datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
    # As the service last worked them out.
    head: str | None = None
    is_clean: bool | None = None
    # How it is to be merged.
    merges_itself: bool = False
    method: str = "squash"
    message: str = "Merged"
    deletes_branch: bool = False
    is_queued: bool = False

    @property
    def is_open(self):
        return self.state == "open"


class ForgeStandIn(GitHost):
    """A subclass gives `api`, and `is_merge` and `is_create` for a request."""

    name = ""
    reviewers = ("ana", "bo")

    def __init__(self, folder):
        super().__init__(folder)
        self.pulls = []
        self.policy_met = True
        self.needs_up_to_date = False
        self.methods = {"squash", "merge", "rebase", "semi-linear"}  # that the target allows
        self.known_labels = None  # if it is a set, the token may create no other
        self.has_queue = False
        self.others_queued = 0
        self.queue_acts = None  # called with a queued pull request, each time that is read

    def step_of(self, request):
        """Which step of a sync a request is."""
        if request.path.startswith("/webhooks/"):
            return "deploy"
        if request.path.startswith(f"{self.repository_path}/"):
            return {"git-upload-pack": "clone", "git-receive-pack": "push"}.get(request.path.rpartition("/")[2])
        if request.method in ("GET", "OPTIONS") or request.is_query:
            return "list"
        return "merge" if self.is_merge(request) else "create" if self.is_create(request) else "update"

    def between(self, source, target=None):
        return [
            pull for pull in reversed(self.pulls) if source in (None, pull.source) and target in (None, pull.target)
        ]

    def add_pull(self, source, target, title, description):
        """None if one is open already."""
        if any(pull.is_open for pull in self.between(source, target)):
            return None
        head = self.repository.branches()[source]
        self.pulls.append(Pull(len(self.pulls) + 1, source, target, title, description, head=head))
        return self.pulls[-1]

    def catch_up(self, pull):
        """What a service does in the background, after it has answered with what it knew."""
        if pull.is_open and (head := self.repository.branches().get(pull.source)):
            pull.head, pull.is_clean = head, self.repository.merged_tree(pull.target, pull.source) is not None
        if pull.is_open and pull.is_queued and self.queue_acts:
            self.queue_acts(pull)

    def may_label(self, names):
        return self.known_labels is None or self.known_labels.issuperset(names)

    def drop_from_queue(self, pull):
        pull.is_queued = pull.merges_itself = False

    def is_behind(self, pull):
        return self.needs_up_to_date and self.repository.git("rev-list", f"{pull.source}..{pull.target}") != ""

    def can_complete(self, pull):
        return pull.method in self.methods

    def complete(self, pull):
        pull.head = self.repository.branches()[pull.source]
        self.repository.merge(
            pull.target, pull.source, squash=pull.method not in ("merge", "semi-linear"), message=pull.message
        )
        if pull.deletes_branch and not self.repository.forbids_force:
            self.repository.git("update-ref", "-d", f"refs/heads/{pull.source}")
        pull.state, pull.merges_itself, pull.is_queued = "merged", False, False

    def close_by_hand(self, pull=None, description=None):
        pull = pull or self.pulls[-1]
        self.catch_up(pull)
        pull.state, pull.merges_itself = "closed", False
        if description is not None:
            pull.description = description

    def merge_by_hand(self, pull=None, *, squash=True, delete_branch=True):
        pull = pull or self.pulls[-1]
        pull.method, pull.deletes_branch = "squash" if squash else "merge", delete_branch
        self.complete(pull)

    def meet_policy(self):
        self.policy_met = True
        if self.pulls and self.pulls[-1].is_open and self.pulls[-1].merges_itself and self.can_complete(self.pulls[-1]):
            self.complete(self.pulls[-1])
