"""Runs git: never prompting, within a time limit, and with the token in no argument or file."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from lookgen.errors import LookgenError
from lookgen.publish.remote import TOKEN_ADVICE, Remote
from lookgen.redaction import redact
from lookgen.text import one_line

AUTHOR_NAME = "lookgen"
AUTHOR_EMAIL = "lookgen@noreply.invalid"
TIME_LIMIT = 600
STALL_LIMIT = 60

_CONFIG = {
    "core.autocrlf": "false",
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.longpaths": "true",
    "core.symlinks": "false",  # a link in the repository becomes a plain file, and leads nowhere
    "commit.gpgSign": "false",
    "push.gpgSign": "false",
    "log.showSignature": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.followRedirects": "false",  # git would carry the token along
    "credential.interactive": "false",
}
_SIGN_IN_FAILED = re.compile(
    r"could not read (Username|Password)|unable to get password"
    r"|Authentication failed|error: (302|401)|is this a git repo"
)


class GitError(LookgenError):
    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output


class Git:
    def __init__(self, folder: Path, remote: Remote) -> None:
        if not shutil.which(os.environ.get("GIT_PYTHON_GIT_EXECUTABLE", "git")):
            raise LookgenError("git is not installed, or not on the PATH. sync needs git 2.31 or later.")
        from git import Git as Command  # importing it runs git

        self.folder, self.remote = folder, remote
        self._command = Command(folder)
        if self._command.version_info < (2, 31):
            raise LookgenError("sync needs git 2.31 or later, to keep the token out of arguments and files.")
        self._command.update_environment(**_environment(folder, remote))
        self("init", "--quiet", "--template=")
        if "GIT_SSH" not in os.environ and "GIT_SSH_COMMAND" not in os.environ:
            ssh = self("config", "--default", "ssh", "core.sshCommand")
            options = f"-o BatchMode=yes -o ConnectTimeout=30 -o ServerAliveInterval={STALL_LIMIT // 3}"
            self._command.update_environment(GIT_SSH_COMMAND=f"{ssh} {options}")

    def __call__(self, *arguments: str) -> str:
        status, output, complaint = self._command.execute(
            [self._command.GIT_PYTHON_GIT_EXECUTABLE or "git", *arguments],
            with_extended_output=True,
            with_exceptions=False,
            kill_after_timeout=None if os.name == "nt" else TIME_LIMIT,
        )
        if status != 0:
            raise self._error(arguments[0], redact(f"{complaint}\n{output}", self.remote.secrets))
        return str(output)

    def succeeds(self, *arguments: str) -> bool:
        try:
            self(*arguments)
        except GitError:
            return False
        return True

    def paths(self, command: str, *arguments: str) -> list[str]:
        return [path for path in self(command, "-z", *arguments).split("\0") if path]

    def file_at(self, revision: str) -> str | None:
        """One long-lived process answers these, since a branch may change thousands of files."""
        try:
            content = self._command.get_object_data(revision)[3]
        except ValueError:
            return None
        return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def spare_index(self) -> AbstractContextManager[object]:
        return self._command.custom_environment(GIT_INDEX_FILE=str(self.folder / ".git" / "spare-index"))

    def close(self) -> None:
        self._command.clear_cache()

    def on_paths(self, paths: Sequence[str], *arguments: str) -> None:
        """For more paths than a command line holds."""
        if paths:
            listing = self.folder / ".git" / "lookgen-paths"
            listing.write_bytes(b"\0".join(map(os.fsencode, paths)))
            self(*arguments, f"--pathspec-from-file={listing}", "--pathspec-file-nul")

    def _error(self, command: str, output: str) -> GitError:
        url = self.remote.url
        if _SIGN_IN_FAILED.search(output):
            what = "rejected the token" if self.remote.token else "needs a token"
            return GitError(f"{url} {what}.\n{TOKEN_ADVICE} that may read and write code.", output)
        said = one_line(re.sub(r"(?m)^(hint: .*|To .*|Done|fatal: |error: |remote: )", "", output))[:600]
        advice = "\nCheck `repo`, and that this machine can reach it." if command == "ls-remote" else ""
        return GitError(f"git {command} failed for {url}: {said}{advice}", output)


def _environment(folder: Path, remote: Remote) -> dict[str, str]:
    config = list(_CONFIG.items())
    if remote.origin and remote.authorization:
        # The empty value drops a header that a CI checkout has set, which would be sent as well.
        header = f"http.{remote.url}.extraHeader"
        config += [
            (header, ""),
            (header, f"Authorization: {remote.authorization}"),
            ("credential.helper", ""),
        ]
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    environment = {
        "GIT_CONFIG_COUNT": str(first + len(config)),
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
        environment |= {f"GIT_{role}_NAME": AUTHOR_NAME, f"GIT_{role}_EMAIL": AUTHOR_EMAIL}
    for index, (key, value) in enumerate(config, first):
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return environment
