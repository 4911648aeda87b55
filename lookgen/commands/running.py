"""What the public commands have in common."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from lookgen.errors import from_machine

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def public(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """A fault of the machine, such as a full disk or a lack of memory, is a `LookgenError` too."""

    @wraps(function)
    def run(*positional: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        try:
            return function(*positional, **keywords)
        except (OSError, MemoryError) as error:
            raise from_machine(error) from None

    return run
