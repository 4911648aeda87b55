"""What the public commands have in common."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from lookgen.errors import from_machine
from lookgen.result import Result

Arguments = ParamSpec("Arguments")


def public(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A fault of the machine, such as a full disk or a lack of memory, is a `LookgenError` too."""

    @wraps(function)
    def run(*positional: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return function(*positional, **keywords)
        except (OSError, MemoryError) as error:
            raise from_machine(error) from None

    return run
