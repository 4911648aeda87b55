"""Spreads independent work over the cores, where forking is safe."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from typing import BinaryIO, NoReturn, TypeVar

Item = TypeVar("Item")
Made = TypeVar("Made")

_FEWEST_ITEMS = 100  # a process is not worth starting for fewer
_FEWEST_LIGHT_ITEMS = 1000
_MOST_PROCESSES = 8  # a container may see far more cores than it is allowed to use
_BATCH = 20
_PIPE_SIZE = 1 << 20  # lets a process work some batches ahead


def on_all_cores(work: Callable[[Item], Made], items: Sequence[Item], *, is_light: bool = False) -> list[Made]:
    """Maps `work` over the items, in several processes where that is safe and pays.

    What `work` changes in memory may be lost. It is done again here where it raises an error, or gives None.

    `is_light` says that an item takes only a scan of one file.
    """
    if is_light and len(items) < _FEWEST_LIGHT_ITEMS:
        return list(map(work, items))
    with closing(ahead_of_time(work, items)) as made:
        return [work(item) if early is None else early for item, early in zip(items, made, strict=True)]


def ahead_of_time(work: Callable[[Item], Made], items: Sequence[Item]) -> Generator[Made | None, None, None]:
    """Yields for each item what another process made of it, or None if the caller is to do that one itself.

    None comes for the caller's share, for an item whose work raised an error, and for all where forking is not safe.
    """
    count = _processes(len(items))
    size = min(_BATCH, max(1, len(items) // count))
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    with ExitStack() as cleanup:
        pipes = [None, *(_start(work, batches[place::count], cleanup) for place in range(1, count))]
        for place, batch in enumerate(batches):
            yield from _answer(pipes[place % count]) or [None] * len(batch)


def _processes(items: int) -> int:
    """Gives the number of processes for so many items, which is 1 unless this is Linux and there is no other thread.

    A notebook's kernel has threads, one of which may hold a lock that a forked process would wait on for ever.
    """
    if sys.platform != "linux" or threading.active_count() > 1:
        return 1
    return max(1, min(len(os.sched_getaffinity(0)), _MOST_PROCESSES, items // _FEWEST_ITEMS))


def _start(work: Callable[[Item], Made], batches: Sequence[Sequence[Item]], cleanup: ExitStack) -> BinaryIO | None:
    import fcntl

    with suppress(OSError):  # out of memory or processes
        ends = os.pipe()
        receiver = cleanup.enter_context(os.fdopen(ends[0], "rb"))
        with os.fdopen(ends[1], "wb") as sender:
            with suppress(OSError):
                fcntl.fcntl(sender, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
            if not (process := os.fork()):
                receiver.close()  # so that it ends if the run is killed
                _serve(work, batches, sender)
        cleanup.callback(_end, process)
        return receiver
    return None


def _serve(work: Callable[[Item], Made], batches: Sequence[Sequence[Item]], sender: BinaryIO) -> NoReturn:
    def attempt(item: Item) -> Made | None:
        try:
            return work(item)
        except Exception:
            return None

    try:
        for batch in batches:
            sender.write(pickle.dumps(list(map(attempt, batch)), pickle.HIGHEST_PROTOCOL))
            sender.flush()
    finally:
        os._exit(0)  # the run's own cleaning up is not this process's to do


def _answer(pipe: BinaryIO | None) -> list[Made | None]:
    """Reads a batch's results from a process, or gives none if there is no process or it has died."""
    with suppress(EOFError, pickle.UnpicklingError):
        return pickle.load(pipe) if pipe else []
    return []


def _end(process: int) -> None:
    with suppress(ProcessLookupError, ChildProcessError):  # the caller's program may have its children reaped
        os.kill(process, signal.SIGKILL)
        os.waitpid(process, 0)
