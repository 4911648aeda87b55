"""Shows what a command is doing."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

import click

# These do the work themselves, and spread it over the cores only while there is no other thread.
_BUSY = ("lookgen.generation", "lookgen.project.files", "lookgen.planning.checking", "lookgen.adoption")


@contextmanager
def progress(printable: Callable[[str], str]) -> Iterator[None]:
    """Shows warnings on standard error and, if that is a terminal, what is being done."""
    logger = logging.getLogger("lookgen")
    at_terminal = sys.stderr.isatty()
    with closing(_Spinner(printable) if at_terminal else _Warnings(printable)) as handler:
        logger.addHandler(handler)
        if at_terminal:
            logger.setLevel(logging.INFO)
        try:
            yield
        finally:
            logger.removeHandler(handler)


class _Warnings(logging.Handler):
    def __init__(self, printable: Callable[[str], str]) -> None:
        super().__init__(logging.WARNING)
        self._printable = printable

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # the work does not hang on it
            click.echo(f"warning: {self._printable(record.getMessage())}", err=True)


class _Spinner(logging.Handler):
    """Shows what is being done. It turns with each message and, while the command waits, by itself."""

    def __init__(self, printable: Callable[[str], str]) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner

        super().__init__()
        self._printable, self._spinner = printable, Spinner("dots", style="status.spinner")
        self._live = Live(self._spinner, console=Console(stderr=True), auto_refresh=False, transient=True)
        self._turner: threading.Thread | None = None
        self._is_due_to_stop = threading.Event()

    def emit(self, record: logging.LogRecord) -> None:
        from rich.text import Text

        if record.levelno >= logging.WARNING:  # it stays on the screen
            self._live.console.print(Text(f"warning: {self._printable(record.getMessage())}"), soft_wrap=True)
            return
        self._stop_turning()
        self._spinner.update(text=Text(self._printable(record.getMessage())))
        self._live.start()  # not before now, while dbt may be writing to the terminal
        self._live.refresh()
        if not record.name.startswith(_BUSY):
            self._turner = threading.Thread(target=self._turn, daemon=True)
            self._turner.start()

    def close(self) -> None:
        self._stop_turning()
        self._live.stop()
        super().close()

    def _turn(self) -> None:
        while not self._is_due_to_stop.wait(0.08):
            self._live.refresh()

    def _stop_turning(self) -> None:
        if self._turner:
            self._is_due_to_stop.set()
            self._turner.join()
            self._is_due_to_stop.clear()
            self._turner = None
