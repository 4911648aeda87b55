"""A temporary clone, holding the target branch and lookgen's own."""

import logging
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from lookgen.errors import LookgenError, NeedsPersonError, TransientError
from lookgen.plumbing.text import listed
from lookgen.project.files import Linked, is_ledger, record_of
from lookgen.publish.git import SUBMODULE, WITHOUT_BLOBS, Git, GitError
from lookgen.publish.linked import read_linked
from lookgen.publish.refs import HEADS, merged_ref, read_refs
from lookgen.publish.remote import Remote
from lookgen.publish.sparse import make_folders, narrow_checkout
from lookgen.publish.trailers import Waiting, base_if_lost, last_proposed, peoples_commits, with_trailers
from lookgen.stored.record import Record

log = logging.getLogger(__name__)

_MENDING = "Mend the LookML and the rules that this change breaks"


@contextmanager
def temporary_repository(remote: Remote, author: tuple[str, str]) -> Iterator[Git]:
    """Gives an empty repository, into which a `Clone` can fetch."""
    with (
        TemporaryDirectory(prefix="lookgen-", ignore_cleanup_errors=True) as folder,
        closing(Git(Path(folder).resolve(), remote, author)) as git,
    ):
        yield git


class Clone:
    """A checkout of the remote. `target_tip` and `tip` are the two branches' commits, as last seen there."""

    def __init__(self, git: Git, branch: str, target: str | None) -> None:
        log.info("Cloning %s", git.remote.url)
        self.git, self._url, self.root = git, git.remote.url, git.folder
        self.branch = branch.removeprefix(HEADS)
        self._asked_target = target and target.removeprefix(HEADS)
        self._fetch("--depth=1")

    def start_afresh(self) -> None:
        """Drops this attempt's work, and fetches the branches as they are now."""
        self._fetch()

    def fetch_history(self, commits: Sequence[str] = ()) -> None:
        """Fetches the history of both branches, and of those commits that the service has kept, without contents."""
        is_shallow = (self.root / ".git" / "shallow").exists()
        tips = list(filter(None, (self.target_tip, self.tip))) if is_shallow else []
        if tips:
            self.git.fetch(*tips, options=["--unshallow"], source=WITHOUT_BLOBS)
        missing = self.git.lacking(commits)
        if missing and not self._could_fetch(missing) and len(missing) > 1:  # one that is gone fails the whole request
            for commit in missing:
                self._could_fetch([commit])

    def _could_fetch(self, commits: Sequence[str]) -> bool:
        try:
            self.git.fetch(*commits, source=WITHOUT_BLOBS)
        except GitError:
            return False
        return True

    def _fetch(self, *options: str) -> None:
        git = self.git
        self.target, self.default_branch, self.branches, self.own_refs = read_refs(git, self.branch, self._asked_target)
        own = [f"+{HEADS}{self.branch}:refs/own"] * (self.branch in self.branches)
        memory = [f"+{ref}:{ref}" for ref in self.own_refs & {merged_ref(self.target)}]  # its files are sent only once
        git.fetch(f"+{HEADS}{self.target}:refs/target", *own, *memory, options=options)
        found = git("rev-parse", "refs/target", "refs/target^{tree}", *["refs/own"] * len(own)).split()
        self.target_tip, self._target_tree = found[:2]
        self.tip = found[2] if own else None
        if self.tip:  # to tell people's commits from the target's own
            self.fetch_history()
        self.people: list[str] = []  # whoever has unmerged commits on the branch
        self._their_commits: list[str] = []
        self._their_tip = self.tip  # which has their commits, and nothing that the target has been rid of
        self._lost_base = base_if_lost(git, self.tip, self.target_tip) if self.tip else None
        self._conflicts: set[str] = set()
        self._waiting = Waiting()
        self._start = self._tree = self._target_tree  # before lookgen's changes, and as it is now
        narrow_checkout(self.root, git.entries(self._tree))
        git("checkout", "--quiet", "--force", "--detach", self.target_tip)
        make_folders(self.root, git.entries(self._tree))

    def path_of(self, file: Path) -> str:
        return Path(os.path.relpath(file, self.root)).as_posix()

    def take_in_peoples_commits(self, settled: Sequence[str]) -> None:
        """If people have committed on the branch, checks out what merging it would give.

        `settled` are commits of the branch at which a pull request was merged or given up.
        """
        if self.tip is None:
            return
        theirs = peoples_commits(self.git, self.tip, filter(None, (self.target_tip, *settled, self._lost_base)))
        if not theirs:
            return
        if self._lost_base:
            self._their_tip = self._replayed(list(theirs)[::-1])
        self._conflicts = self._merge(self._their_tip or self.tip)
        start = "" if self._conflicts else self.git("write-tree")
        if start == self._start and self.has_changes:
            return  # all of it has been merged, by a squash
        self.people, self._start = sorted(set(theirs.values())), start
        self._their_commits = sorted(theirs)
        self._refuse_conflicts([path for path in self._conflicts if not self._is_generated(path)])

    def _replayed(self, commits: Sequence[str]) -> str:
        """Replays commits on the target, since merging them would bring back the history that somebody removed."""
        picked = self.git("rev-list", "--no-walk=unsorted", "--no-merges", *commits).split()
        if picked and not self.git.succeeds("cherry-pick", "--allow-empty", "--keep-redundant-commits", *picked):
            self._refuse_conflicts(self.git.paths("diff", "--name-only", "--diff-filter=U") or ["a file"])
        replayed = self.git("rev-parse", "HEAD")
        self.git("checkout", "--quiet", "--detach", self.target_tip)
        return replayed

    def reset_generated(self, base: str) -> dict[str, str]:
        """Puts the generated files back as the target has them, so that every run is judged against it.

        Returns the text that the branch has for each one that a person had edited, which is empty if it has none.
        """
        if not self.people:
            return {}
        differing = self.git.paths("diff", "--cached", "--name-only", "--no-renames", self.target_tip, "--", base)
        generated = {path for path in differing if self._is_generated(path)}
        self._refuse_conflicts(self._conflicts - generated)
        in_target = generated & self.git.entries(self._target_tree).keys()
        self.git.on_paths(sorted(in_target), "checkout", self.target_tip)
        self.git.on_paths(sorted(generated - in_target), "rm", "--quiet", "--force")
        self._tree = self.git("write-tree")
        edited = self.git.paths("show", "--format=", "--name-only", *self._their_commits[:200], "--", base)
        entries = self.git.entries(self.tip or self._tree)
        paths = sorted(path for path in set(edited) if self._is_generated(path))
        return {path: self.git.text_of(entries[path].object) if path in entries else "" for path in paths}

    def _refuse_conflicts(self, paths: Collection[str]) -> None:
        if paths:
            raise NeedsPersonError(
                f'a commit on "{self.branch}" conflicts with "{self.target}" in {listed(sorted(paths))}.',
                advice="lookgen has left the branch alone. Resolve the conflict there, or revert that commit.",
            )

    @contextmanager
    def copy_of_target(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="lookgen-", ignore_cleanup_errors=True) as folder:
            with self.git.spare_index(Path(folder)):
                self.git("read-tree", "--reset", "-u", self.target_tip)
            yield Path(folder)

    def linked(self, project: Path, *, submodules: bool, on_target: bool = False) -> Linked:
        tree = self._target_tree if on_target else self._tree
        return read_linked(self.git, tree, self.path_of(project), submodules=submodules)

    @property
    def has_changes(self) -> bool:
        return bool(self._changed_on_branch())

    def pending_views(self) -> Iterator[tuple[str, Record, bool]]:
        """Yields each generated file that the branch changes: its path, its record, and whether it is deleted."""
        for path in self._changed_on_branch():
            if record := self._record(path):
                yield path, record, path not in self.git.entries(self.tip or self._tree)

    def commit(
        self, paths: Sequence[str], message: str, waiting: Waiting, *, on_target: bool, fixes: Sequence[str] = ()
    ) -> str:
        """Returns the commit that the branch should be at, which is `tip` if that already says the same.

        `on_target` asks for a commit that the target can be fast-forwarded to. `fixes` are people's files that
        lookgen has edited, and go in a commit of their own.
        """
        generated = self.git.tree_with_files(self._tree, paths)
        tree = self._tree = self.git.tree_with_files(generated, fixes) if fixes else generated
        self._waiting = waiting
        may_stay = not self._lost_base and not (on_target and self.tip and not self._has_target(self.tip))
        if self.tip and self.people and (theirs := self._their_tip):
            if tree == self._start and not self._lost_base:
                return self.tip
            parents = [theirs] if self._has_target(theirs) else [theirs, self.target_tip]
        elif self.tip and may_stay and self._says_the_same(self.tip, tree) and self._has_trailers(self.tip):
            return self.tip
        else:
            parents = [self.target_tip]
        commit = self._commit(generated, parents, message)
        return commit if tree == generated else self._commit(tree, [commit], _MENDING)

    def push(self, commit: str, message: str) -> None:
        """Moves the branch to the commit or, where force is forbidden, to one that has the same files."""
        log.info("Pushing %s", self.branch)
        try:
            self._move_branch(commit)
        except GitError as error:
            is_refusal = "[remote rejected]" in error.output
            if not (self.tip and is_refusal) or self.git.succeeds("merge-base", "--is-ancestor", self.tip, commit):
                raise
            tree = self.git("rev-parse", f"{commit}^{{tree}}")
            self._move_branch(self._commit(tree, [self.tip, self.target_tip], message))

    def try_push(self) -> None:
        """Signs in as a push does, and sends nothing."""
        self.git("push", "--dry-run", "--", self._url, f"{self.tip or self.target_tip}:{HEADS}{self.branch}")

    def delete_branch(self) -> bool:
        """Tries to delete the branch, and tells whether it is gone. That takes a permission of its own."""
        with suppress(LookgenError):
            self._move_branch(None)
        return self.tip is None

    def _move_branch(self, commit: str | None) -> None:
        ref = HEADS + self.branch
        try:
            lease = f"--force-with-lease={ref}:{self.tip or ''}"
            self.git("push", "--porcelain", lease, "--", self._url, f"{commit or ''}:{ref}")
        except GitError as error:
            if commit and "stale info" in error.output:
                problem = f'somebody else pushed to "{self.branch}" during this run. Nothing was overwritten.'
                raise TransientError(problem) from None
            raise
        self.tip, self._lost_base = commit, None

    def fast_forward_target(self) -> bool:
        """Pushes the branch's commit to the target. Gives False if the target has moved."""
        try:
            self.git("push", "--porcelain", "--", self._url, f"{self.tip}:{HEADS}{self.target}")
        except GitError as error:
            if "[rejected]" in error.output:
                return False
            raise
        return True

    def target_has_moved(self) -> bool:
        return not self._is_at(self.target, self.target_tip)

    def branch_has_moved(self) -> bool:
        return not self._is_at(self.branch, self.tip)

    def target_holds(self, commit: str) -> bool:
        return self.git.succeeds("merge-base", "--is-ancestor", commit, self.target_tip)

    def _is_at(self, branch: str, commit: str | None) -> bool:
        return f"{commit}\t{HEADS}{branch}" in self.git("ls-remote", "--", self._url, HEADS + branch).split("\n")

    def marked(self, message: str) -> str:
        """Makes the message for a merge, in which nothing waits any more."""
        return with_trailers(message, self._tree, self.target_tip, Waiting())

    def _commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        file = self.root / ".git" / "lookgen-message"  # the trailers may be too long for an argument
        file.write_bytes(os.fsencode(with_trailers(message, tree, self.target_tip, self._waiting) + "\n"))
        return self.git("commit-tree", tree, *(f"-p{parent}" for parent in parents), "-F", str(file))

    def _has_trailers(self, tip: str) -> bool:
        """Whether the branch already says which newcomers wait."""
        proposed = last_proposed(self.git, tip, self.target_tip)
        return self._waiting == (proposed.waiting if proposed else Waiting())

    def _merge(self, commit: str) -> set[str]:
        """Merges into the working tree, and returns the paths in conflict."""
        paths = [*self.git.entries(self._target_tree), *self.git.entries(commit)]
        narrow_checkout(self.root, paths)
        try:
            self.git("merge", "--no-commit", "--no-ff", "--no-verify-signatures", commit)
        except GitError:
            if conflicts := self.git.paths("diff", "--name-only", "--diff-filter=U"):
                return set(conflicts)
            raise
        finally:
            make_folders(self.root, paths)
        return set()

    def _has_target(self, commit: str) -> bool:
        return self.git.succeeds("merge-base", "--is-ancestor", self.target_tip, commit)

    def _changed_on_branch(self) -> list[str]:
        if self.tip is None:
            return []
        return self.git.paths(
            "diff", "--name-only", "--no-renames", f"{self._lost_base or self.target_tip}...{self.tip}"
        )

    def _says_the_same(self, tip: str, tree: str) -> bool:
        """Whether the branch makes the same change to the same files, though the target may have moved."""
        raw = ("diff", "--raw", "--no-abbrev", "--no-renames")
        return self.git(*raw, f"{self.target_tip}...{tip}") == self.git(*raw, self.target_tip, tree)

    def _is_generated(self, path: str) -> bool:
        return is_ledger(path) or self._record(path) is not None

    def _record(self, path: str) -> Record | None:
        """Reads a generated file's record as the branch has it, or else as the target has."""
        for tree in filter(None, (self.tip, self._target_tree)) if path.endswith(".lkml") else ():
            if (entry := self.git.entries(tree).get(path)) and entry.mode != SUBMODULE:
                text = self.git.text_of(entry.object)
                with suppress(LookgenError):  # damaged by hand
                    return record_of(path, text)
        return None
