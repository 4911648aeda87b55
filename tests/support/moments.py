"""Runs the command line in another process, and stops it at a chosen touch of a file so that a test can step in."""

import multiprocessing
import os
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO

from lookgen.cli import main

_CHANGES = ("os.rename", "os.link", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "shutil.rmtree")
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [f"lookgen.commands.{name}" for name in ("adopt", "generate", "init", "lint", "migrate")]
    + ["lookgen.cli.output", "lookgen.generation.jinja", "pytest", "sqlglot", "yaml"]
)


class Run:
    """A moment is just before a file in the current folder is opened, or anything is changed."""

    def __init__(self, arguments, stop_at=None):
        self._pipe, theirs = _PROCESSES.Pipe()
        self._process = _PROCESSES.Process(target=_serve, args=(arguments, stop_at, theirs), daemon=True)
        self._process.start()
        theirs.close()
        self.moments, self.output = [], ""

    def until(self, *events):
        """Lets it go on until it reports one of these: "stopped" or "locking". False if it ends first."""
        try:
            while (report := self._pipe.recv()) not in events:
                if isinstance(report, tuple):
                    self.moments, self.output = report
        except (EOFError, ConnectionResetError):
            return False
        return True

    def resume(self):
        self._pipe.send(None)

    def kill(self, number):
        os.kill(self._process.pid, number)

    def wait(self):
        """Gives its exit code."""
        self.until()
        self._process.join()
        return self._process.exitcode


def _serve(arguments, stop_at, pipe):
    here, moments, output = os.getcwd(), [], StringIO()  # noqa: PTH109

    def watch(event, details):
        if event == "fcntl.flock":
            pipe.send("locking")
        is_opening = event == "open" and os.path.abspath(str(details[0])).startswith(here)  # noqa: PTH100
        if is_opening or event in _CHANGES:
            moments.append(f"{event} {details[0]}")
            if len(moments) - 1 == stop_at:
                pipe.send("stopped")
                pipe.recv()

    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup it would be ignored, and the test would wait for ever
    sys.dont_write_bytecode = True
    sys.addaudithook(watch)
    try:
        with redirect_stdout(output), redirect_stderr(output):
            main(arguments)
    finally:
        pipe.send((moments, output.getvalue()))
