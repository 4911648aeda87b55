"""Why a run stopped. A message says what happened, to what, and what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from lookgen.plumbing.text import inert
from lookgen.result.kinds import SyncResult


class LookgenError(Exception):
    """The run could not finish.

    `message` says what happened, and `advice` what to do, if anything is known. As text, each has its own line.
    `result` holds what the run had done by then, if anything.
    """

    exit_code = 1

    def __init__(self, message: str, result: SyncResult | None = None, *, advice: str = "") -> None:
        self.message, self.advice = inert(message), inert(advice)
        super().__init__(f"{self.message}\n{self.advice}" if advice else self.message)
        self.result = result


class TransientError(LookgenError):
    """Trying again may help. `wait` is the least pause before that, in seconds."""

    def __init__(self, message: str, result: SyncResult | None = None, wait: float = 0, *, advice: str = "") -> None:
        super().__init__(message, result, advice=advice)
        self.wait = wait


class SilenceError(TransientError):
    """No answer came in time."""


class GaveUpError(LookgenError):
    """A transient fault lasted too long."""


class QueryError(LookgenError):
    """The warehouse refused a query. The message is its own, without secrets."""


class UnusableTableError(LookgenError):
    """One table can have no view as things are. The run goes on without it."""

    def __init__(self, why: str, fix: str) -> None:
        super().__init__(why)
        self.fix = fix


class CommandFailedError(LookgenError):
    """The command that was to run first failed. The exit code is its own."""

    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class SettingsError(LookgenError):
    """A flag, a setting or a template is wrong."""

    exit_code = 2


class MissingColumnError(SettingsError):
    """A rule cannot do without a column that its table lacks."""


class NeedsPersonError(LookgenError):
    """The run went as far as is safe with nobody watching."""

    exit_code = 3


def from_machine(error: OSError | MemoryError) -> LookgenError:
    if isinstance(error, MemoryError):
        return LookgenError("there is not enough memory.", advice="Give the job more, or select fewer tables.")
    subject = f"{str(error.filename)[:200]}: " if error.filename else ""
    return LookgenError(f"{subject}{error.strerror or type(error).__name__}.")


@contextmanager
def noting(faults: list[SettingsError] | None) -> Iterator[None]:
    """Given a list, a wrong setting goes in it, and the work goes on."""
    try:
        yield
    except SettingsError as error:
        if faults is None:
            raise
        faults.append(error)
