"""Runs a command: progress to standard error, the result to standard output, and the exit code."""

import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stdout
from typing import Any, NoReturn

import click

from lookgen.cli.progress import progress
from lookgen.errors import LookgenError, NeedsPersonError
from lookgen.plumbing.text import inert
from lookgen.report.annotations import FORMATS, annotated
from lookgen.report.terminal import finding_lines, lines
from lookgen.result import Result
from lookgen.result.kinds import ExposuresResult


def run(command: Callable[..., Result], options: dict[str, Any]) -> NoReturn:
    as_json = options.pop("as_json")
    annotate = FORMATS.get(options.pop("annotations", ""))
    given = {name: value for name, value in options.items() if value is not None and value != ()}
    result, error = None, None
    try:
        with (
            _cleaning_up_when_stopped(),
            progress(_printable),
            redirect_stdout(sys.stderr) if as_json or given.get("markdown") else nullcontext(),
        ):
            result = command(**given)
    except LookgenError as raised:
        result, error = raised.result, raised
    # When a result needs a person, the result itself says why.
    has_failed = error and not (result and isinstance(error, NeedsPersonError))
    failure = "\n".join([str(error), *getattr(error, "__notes__", ())]) if has_failed else ""
    if as_json:
        document = (result.as_dict() if result else {}) | ({"error": failure} if failure else {})
        click.echo(json.dumps(document, indent=2).replace("##", "#\\u0023"))
    elif result and annotate:
        click.echo("\n".join([*map(annotate, annotated(result)), result.summary]))
    elif result and given.get("flat"):  # it is a file's content, so every character stays as it is
        click.echo(result.summary.encode())
    elif result and given.get("markdown"):
        click.echo(_printable(result.summary))
    elif isinstance(result, ExposuresResult):  # a file's text, which nothing may be printed beside
        click.echo(_printable(result.summary))
        click.echo("".join(f"{_printable(text)}\n" for text, _ in finding_lines(result.findings)), nl=False, err=True)
    elif result:
        click.echo("".join(f"{click.style(_printable(text), fg=colour)}\n" for text, colour in lines(result)), nl=False)
    if failure:
        click.echo(f"{click.style('error:', fg='red')} {_printable(failure)}", err=True)
    if error:
        sys.exit(error.exit_code)
    sys.exit(NeedsPersonError.exit_code if result and result.needs_person else 0)


@contextmanager
def _cleaning_up_when_stopped() -> Iterator[None]:
    """Has SIGTERM and SIGHUP clean up before the exit, which Python would not do by itself."""
    with ExitStack() as restore:
        for number in (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")):
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                previous = signal.signal(number, lambda number, _: sys.exit(128 + number))
                restore.callback(signal.signal, number, previous)
        yield


def _printable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return inert(text).encode(encoding, errors="backslashreplace").decode(encoding)
