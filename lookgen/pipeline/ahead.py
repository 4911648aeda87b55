"""Reads the tables while a sync waits for its clone, before the project's own settings are known."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from lookgen.errors import LookgenError
from lookgen.pipeline.tables import Reader, read_selection, read_warehouse, what_is_read
from lookgen.settings.model import Settings
from lookgen.warehouse.connecting import connect
from lookgen.warehouse.connection import Connection
from lookgen.warehouse.dialect import Row
from lookgen.warehouse.reading import Reading

_SECONDS_TO_STOP = 5  # a sync that has failed does not wait for a warehouse to wake


class _Unwanted(BaseException):
    """Ends a read that nobody will use. It is no `Exception`, which would be taken for a query's fault."""


@contextmanager
def reading_ahead(job: Settings) -> Iterator[Reader]:
    """Starts to read what the job's own settings select, and gives a reader whose first call takes that reading.

    If the project turns out to select otherwise, the early read stops at its next query, and the right one starts.
    """
    if not _can_start_early(job):
        yield read_selection
        return
    early = _EarlyRead(job)
    try:
        yield early.read
    finally:
        early.stop(_SECONDS_TO_STOP)


def _can_start_early(job: Settings) -> bool:
    """Whether the job says what to read, and another thread may read it. The caller's engine or session is its own."""
    if job.warehouse is None:
        return bool(job.dbt)
    return isinstance(job.warehouse, str) and bool(job.dbt or job.dataform or job.schemas)


class _EarlyRead:
    def __init__(self, job: Settings) -> None:
        self._job, self._outcome = job, Future[Reading]()
        self._is_wanted = True
        self._connection_error: LookgenError | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def read(self, settings: Settings) -> Reading:
        """Gives the early reading, once, if it is the one that the settings ask for. Else it reads afresh."""
        if self._is_wanted and what_is_read(settings) == what_is_read(self._job):
            self._thread.join()
            self._is_wanted = False
            return self._outcome.result()
        self.stop()
        if self._connection_error and self._outcome.exception() is self._connection_error:
            raise self._connection_error  # a wrong password that is tried again may lock the account
        return read_selection(settings)

    def stop(self, seconds: float | None = None) -> None:
        """Waits for the read to end at its next query. A driver that is at work when Python exits may abort it."""
        self._is_wanted = False
        self._thread.join(seconds)

    def _run(self) -> None:
        try:
            self._outcome.set_result(read_selection(self._job, partial(read_warehouse, opening=self._connect)))
        except BaseException as error:
            self._outcome.set_exception(error)

    @contextmanager
    def _connect(self, warehouse: Any, connect_args: dict[str, Any] | None) -> Iterator[Connection]:
        def execute(sql: str) -> Sequence[Row]:
            self._go_on()
            return connection.execute(sql)

        self._go_on()
        with ExitStack() as stack:
            try:
                connection = stack.enter_context(connect(warehouse, connect_args))
            except LookgenError as error:
                self._connection_error = error
                raise
            yield replace(connection, execute=execute)

    def _go_on(self) -> None:
        if not self._is_wanted:
            raise _Unwanted
