"""Runs git: never prompting, within a time limit, and with the token in no argument or file."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from lookgen.errors import LookgenError, TransientError
from lookgen.network.retries import RATE_LIMIT_PAUSE
from lookgen.plumbing.redaction import redact
from lookgen.plumbing.text import KEEPING_BAD_BYTES, one_line
from lookgen.publish.remote import TOKEN_ADVICE, Remote
from lookgen.settings.model import DEFAULT_AUTHOR

TIME_LIMIT = 600
STALL_LIMIT = 60
LINK, SUBMODULE = "120000", "160000"
WITHOUT_BLOBS = "lookgen-history"  # the remote, for commits and trees. git fetches a blob from it when it needs one

_CONFIG = {
    "core.autocrlf": "false",
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.longpaths": "true",
    "core.sparseCheckout": "true",  # once there is a file of patterns
    "core.sparseCheckoutCone": "false",
    "core.fsync": "none",  # no clone outlasts its run
    "fetch.unpackLimit": "1",  # a pack is one file, where its objects would be many
    "core.symlinks": "false",  # a link in the repository becomes a plain file, and leads nowhere
    "commit.gpgSign": "false",
    "push.gpgSign": "false",
    "log.showSignature": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.followRedirects": "false",  # git would carry the token along
    "credential.interactive": "false",
}
# They ask about what the clone has, and would else fetch a commit that it lacks.
_LOCAL_COMMANDS = ("cat-file", "log", "merge-base", "rev-list")
_SIGN_IN_FAILED = re.compile(
    r"could not read (Username|Password)|unable to get password"
    r"|Authentication failed|error: (302|401)|is this a git repo|bad line length character: <"
)
_PASSING = re.compile(
    r"(?:error: |HTTP )(?:408|429|5\d\d)|Operation too slow|Empty reply|timed out|Timeout, server|early EOF"
    r"|(?:Failed to|Couldn't) connect|Connection (?:refused|reset|closed)|Could not resolve host|transfer closed"
    r"|(?:Recv|Send) failure|RPC failed; curl|non-properly terminated|SSL_ERROR_SYSCALL|unexpected eof"
    r"|cannot lock ref|failed to (?:lock|update ref)",
    re.IGNORECASE,
)


class GitError(LookgenError):
    def __init__(self, message: str, output: str, *, advice: str = "") -> None:
        super().__init__(message, advice=advice)
        self.output = output


class TreeEntry(NamedTuple):
    mode: str
    object: str


class Git:
    def __init__(self, folder: Path, remote: Remote, author: tuple[str, str] = DEFAULT_AUTHOR) -> None:
        if not (program := shutil.which(os.environ.get("GIT_PYTHON_GIT_EXECUTABLE", "git"))):
            raise LookgenError("git is not installed, or not on the PATH. sync needs git 2.31 or later.")
        from git import Git as Command  # importing it runs git

        self.folder, self.remote, self._program = folder, remote, str(Path(program).absolute())
        self._command = Command(folder)
        if self._command.version_info < (2, 31):
            raise LookgenError("sync needs git 2.31 or later, to keep the token out of arguments and files.")
        self._command.update_environment(**_environment(folder, author), **_configuration(remote, {}, may_fetch=True))
        self._listings: dict[str, dict[str, TreeEntry]] = {}
        self("init", "--quiet", "--template=")
        if "GIT_SSH" not in os.environ and "GIT_SSH_COMMAND" not in os.environ:
            ssh = self("config", "--default", "ssh", "core.sshCommand")
            options = f"-o BatchMode=yes -o ConnectTimeout=30 -o ServerAliveInterval={STALL_LIMIT // 3}"
            self._command.update_environment(GIT_SSH_COMMAND=f"{ssh} {options}")

    def __call__(self, *arguments: str, given: BinaryIO | None = None, config: Mapping[str, str] = {}) -> str:
        command = [self._program, *arguments]
        variables = _configuration(self.remote, config, may_fetch=arguments[0] not in _LOCAL_COMMANDS)
        running: Any = self._command.execute(
            command, istream=given, env=variables, as_process=True, start_new_session=True
        )
        try:
            output, complaint = map(os.fsdecode, running.proc.communicate(timeout=TIME_LIMIT))
        except subprocess.TimeoutExpired:
            raise TransientError(f"git {arguments[0]} has not ended after {TIME_LIMIT} s.") from None
        finally:
            _end(running.proc)
        if running.proc.returncode != 0:
            said = f"{complaint}\n{output}".strip() or f"it ended with status {running.proc.returncode}"
            raise self._error(arguments[0], redact(said, self.remote.secrets))
        return output.removesuffix("\n")

    def succeeds(self, *arguments: str) -> bool:
        try:
            self(*arguments)
        except GitError:
            return False
        return True

    def paths(self, command: str, *arguments: str) -> list[str]:
        return [path for path in self(command, "-z", *arguments).split("\0") if path]

    def fetch(self, *refs: str, options: Sequence[str] = (), source: str = "") -> None:
        self("fetch", "--quiet", "--no-tags", *options, "--", source or self.remote.url, *refs)

    def fetch_blobs(self, blobs: Collection[str]) -> None:
        """Fetches the blobs that the clone lacks, in one request where git would make one for each."""
        if missing := self.lacking(blobs):
            # Told which commits the clone has, the service would leave their blobs out.
            config = {"fetch.negotiationAlgorithm": "noop"}
            self._given(missing, "\n", "fetch", "--quiet", "--no-tags", "--stdin", WITHOUT_BLOBS, config=config)

    def lacking(self, objects: Collection[str]) -> list[str]:
        """Lists the objects that the clone does not have."""
        answers = self._given(objects, "\n", "cat-file", "--batch-check").split("\n") if objects else []
        return [answer.removesuffix(" missing") for answer in answers if answer.endswith(" missing")]

    def entries(self, tree: str) -> dict[str, TreeEntry]:
        """Gives a tree's files by path, at any depth. `tree` must be a hash, since the answer is kept."""
        if tree not in self._listings:
            lines = (line.partition("\t") for line in self.paths("ls-tree", "-r", tree))
            self._listings[tree] = {path: TreeEntry(*about.split()[::2]) for about, _, path in lines}
        return self._listings[tree]

    def text_of(self, blob: str) -> str:
        """Reads a blob as text, through one long-lived process, since a branch may change thousands of files."""
        try:
            content = self._command.get_object_data(blob)[3]
        except (ValueError, OSError):
            self.close()  # that process may have ended
            raise TransientError(f"git could not fetch a file's contents from {self.remote.url}.") from None
        return content.decode("utf-8-sig", errors=KEEPING_BAD_BYTES).replace("\r\n", "\n")

    @contextmanager
    def spare_index(self, work_tree: Path | None = None) -> Iterator[None]:
        """Has git use an empty index. That knows no file's times, so git has no cause to read the files again."""
        index = self.folder / ".git" / "spare-index"
        index.unlink(missing_ok=True)
        with self._command.custom_environment(GIT_INDEX_FILE=str(index), GIT_WORK_TREE=str(work_tree or self.folder)):
            yield

    def close(self) -> None:
        self._command.clear_cache()

    def on_paths(self, paths: Sequence[str], *arguments: str) -> None:
        """Runs a git command on more paths than a command line holds."""
        if paths:
            self._given(paths, "\0", *arguments, "--pathspec-from-file=-", "--pathspec-file-nul")

    def tree_with_files(self, tree: str, paths: Sequence[str]) -> str:
        """Makes a tree in which these paths are as on disk, or deleted. `git add` would try each against every file."""
        return self._changed(tree, paths, "--add", "--remove", "--stdin")

    def tree_with_blobs(self, tree: str | None, blobs: Mapping[str, str]) -> str:
        """Makes a tree in which these paths have these blobs. An empty string in place of a blob deletes its path."""
        nothing = "0 " + "0" * 40
        lines = [f"{f'100644 {blob}' if blob else nothing}\t{path}" for path, blob in blobs.items()]
        return self._changed(tree, lines, "--index-info")

    def _changed(self, tree: str | None, lines: Sequence[str], *options: str) -> str:
        with self.spare_index():
            if tree:
                self("read-tree", tree)
            self._given(lines, "\0", "update-index", "-z", *options)
            return self("write-tree")

    def _given(self, lines: Iterable[str], ending: str, *arguments: str, config: Mapping[str, str] = {}) -> str:
        listing = self.folder / ".git" / "lookgen-input"
        listing.write_bytes(os.fsencode("".join(line + ending for line in lines)))
        with listing.open("rb") as given:
            return self(*arguments, given=given, config=config)

    def _error(self, command: str, output: str) -> LookgenError:
        url = self.remote.url
        if _SIGN_IN_FAILED.search(output):
            what = "rejected the token" if self.remote.token else "needs a token"
            return GitError(f"{url} {what}.", output, advice=f"{TOKEN_ADVICE} that may read and write code.")
        said = one_line(re.sub(r"(?m)^(hint: .*|To .*|Done|fatal: |error: |remote: )", "", output))[:600]
        advice = "Check `repo`, and that this machine can reach it." if command == "ls-remote" else ""
        message = f"git {command} failed for {url}: {said}"
        if _PASSING.search(output):  # git does not tell what Retry-After said
            wait = RATE_LIMIT_PAUSE if re.search("(error:|HTTP) 429", output) else 0
            return TransientError(message, wait=wait, advice=advice)
        return GitError(message, output, advice=advice)


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Kills a running git with its helpers, which would hold the connection open and go on writing in the clone."""
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
        process.wait()


def _configuration(remote: Remote, more: Mapping[str, str], *, may_fetch: bool) -> dict[str, str]:
    """Gives git's settings as environment variables, so that the token is in no file.

    A git that is run in the clone without them fetches nothing.
    """
    config = [*_CONFIG.items(), *more.items()]
    if may_fetch:
        promisor = {"url": remote.url, "promisor": "true", "partialCloneFilter": "blob:none"}
        config += [(f"remote.{WITHOUT_BLOBS}.{key}", value) for key, value in promisor.items()]
    if remote.origin and remote.authorization:
        # The empty value drops a header that a CI checkout has set, which would be sent as well.
        header = f"http.{remote.url}.extraHeader"
        config += [
            (header, ""),
            (header, f"Authorization: {remote.authorization}"),
            ("credential.helper", ""),
        ]
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(config))}
    for index, (key, value) in enumerate(config, first):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables


def _environment(folder: Path, author: tuple[str, str]) -> dict[str, str]:
    environment = {
        # Inside a git hook these would point at the caller's own repository.
        "GIT_DIR": str(folder / ".git"),
        "GIT_WORK_TREE": str(folder),
        "GIT_INDEX_FILE": str(folder / ".git" / "index"),
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ASKPASS": "",
        "GCM_INTERACTIVE": "never",
        "GIT_LFS_SKIP_SMUDGE": "1",
        "GIT_LITERAL_PATHSPECS": "1",
        "GIT_HTTP_LOW_SPEED_LIMIT": "1",
        "GIT_HTTP_LOW_SPEED_TIME": str(STALL_LIMIT),
    }
    for role in ("AUTHOR", "COMMITTER"):
        environment |= {f"GIT_{role}_NAME": author[0], f"GIT_{role}_EMAIL": author[1]}
    return environment
