"""Reads the tables while a sync waits for its clone, before the project's own settings are known."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial

from lookgen.pipeline.tables import Reader, read_selection, read_warehouse, reading_once, what_is_read
from lookgen.settings.model import Settings
from lookgen.warehouse.reading import Reading

_SECONDS_TO_STOP = 2  # a run forks only once it has no other thread, so that is worth a short wait


class _Unwanted(BaseException):
    """Ends a read that nobody will use. It is no `Exception`, which would be taken for a query's fault."""


@contextmanager
def reading_ahead(job: Settings) -> Iterator[Reader]:
    """Starts to read what the job's own settings select, and gives the reader for the run.

    If the project turns out to select otherwise, that read stops at its next query, and the right one starts.
    """
    if not _can_start_early(job):
        yield reading_once()
        return
    early = _EarlyRead(job)
    try:
        yield reading_once(early.read)
    finally:
        early.is_wanted = False


def _can_start_early(job: Settings) -> bool:
    """Whether the job says what to read, and another thread may read it. The caller's engine or session is its own."""
    if job.warehouse is None:
        return bool(job.dbt)
    return isinstance(job.warehouse, str) and bool(job.dbt or job.dataform or job.schemas)


class _EarlyRead:
    def __init__(self, job: Settings) -> None:
        self._job, self._outcome, self.is_wanted = job, Future[Reading](), True
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def read(self, settings: Settings) -> Reading:
        """Gives the early reading if it is the one that the settings ask for, and else reads afresh."""
        self.is_wanted &= what_is_read(settings) == what_is_read(self._job)
        self._thread.join(None if self.is_wanted else _SECONDS_TO_STOP)
        return self._outcome.result() if self.is_wanted else read_selection(settings)

    def _run(self) -> None:
        try:
            self._outcome.set_result(read_selection(self._job, partial(read_warehouse, before_query=self._go_on)))
        except BaseException as error:
            self._outcome.set_exception(error)

    def _go_on(self) -> None:
        if not self.is_wanted:
            raise _Unwanted
