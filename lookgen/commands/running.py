"""Holds what the public commands have in common."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

from lookgen.errors import from_machine

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_SELDOM = (100_000, 50, 100)


def public(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Wraps a command so that a fault of the machine, such as a full disk, is a `LookgenError` too."""

    @wraps(function)
    def run(*positional: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        try:
            with _collecting_seldom():
                return function(*positional, **keywords)
        except (OSError, MemoryError) as error:
            raise from_machine(error) from None

    return run


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Slows the garbage collector for a while, since at its usual pace it takes a third of a large run."""
    callers = gc.get_threshold()
    if not 0 < callers[0] < _SELDOM[0]:  # the caller has seen to it, or another command is running
        yield
        return
    gc.set_threshold(*_SELDOM)
    try:
        yield
    finally:
        gc.set_threshold(*callers)
