"""Ends with a plain error, and no traceback, when the machine fails the command line itself."""

import os
import sys
from contextlib import suppress
from typing import Any, NoReturn, TextIO

from lookgen.cli.help import Commands


class Program(Commands):
    """Answers for faults in loading a command and in printing its result. The commands answer for their own."""

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        if sys.stderr is None:
            sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115 (it lasts as long as the program)
        if sys.stdout is None:
            _fail("standard output is closed, so nothing is run. To drop the output, send it to /dev/null.")
        try:
            return super().main(*arguments, **keywords)
        except MemoryError:
            _fail("there is not enough memory.")
        except ImportError as error:  # as when there is no memory to map a library into
            _fail(f"a part of lookgen cannot be loaded: {error}.")
        except OSError as error:
            _abandon(sys.stdout)
            subject = error.filename or "cannot write the output"
            _fail(f"{subject}: {error.strerror}. Whatever the command had done stays done.")


def _fail(message: str) -> NoReturn:
    try:
        print(f"error: {message}", file=sys.stderr, flush=True)
    except OSError:
        _abandon(sys.stderr)
    sys.exit(1)


def _abandon(stream: TextIO) -> None:
    """Drops what is waiting in the stream, which Python would try to write again as it ends."""
    with suppress(OSError):
        stream.close()
