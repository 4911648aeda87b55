"""How long lookgen waits for another system, and how often it tries again."""

import logging
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from time import sleep
from typing import TYPE_CHECKING, TypeVar

from lookgen.errors import GaveUpError, LookgenError, TransientError
from lookgen.plumbing.text import counted

if TYPE_CHECKING:
    from tenacity import RetryCallState

log = logging.getLogger(__name__)

Value = TypeVar("Value")

ATTEMPTS = 5
# In seconds.
RETRY_WINDOW = 1800
LONGEST_PAUSE = 300
RATE_LIMIT_PAUSE = 60  # where the service does not say
POLL_LIMIT = 300
SILENCE_LIMIT = 900

_may_retry = ContextVar("may_retry", default=True)


@contextmanager
def without_retrying() -> Iterator[None]:
    """Switches retries off, for a person who is waiting to hear what fails."""
    token = _may_retry.set(False)
    try:
        yield
    finally:
        _may_retry.reset(token)


def retrying(work: Callable[[], Value]) -> Value:
    """Calls `work`, and tries again after each transient error, within the limits.

    The error that ends it is no longer transient, so that attempts within attempts do not multiply.
    """
    if not _may_retry.get():
        return work()
    import tenacity

    back_off = tenacity.wait_exponential(multiplier=2) + tenacity.wait_random(0, 1)

    def pause(retry_state: "RetryCallState") -> float:  # an older tenacity passes it by that name
        error = _error_of(retry_state)
        log.info("Trying again, after: %s", error.message)
        if error.wait > LONGEST_PAUSE:
            raise _given_up(error, f"It asks for a pause of {error.wait:,.0f} s, so run again then.")
        return max(error.wait, back_off(retry_state))

    def give_up(state: "RetryCallState") -> None:
        raise _given_up(_error_of(state), f"lookgen tried {counted(state.attempt_number, 'time')}.")

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(TransientError),
        stop=tenacity.stop_after_attempt(ATTEMPTS) | tenacity.stop_after_delay(RETRY_WINDOW),
        wait=pause,
        sleep=sleep,
        retry_error_callback=give_up,
    )(work)


def _given_up(error: TransientError, why: str) -> GaveUpError:
    return GaveUpError(error.message, error.result, advice=f"{error.advice}\n{why}".lstrip())


def _error_of(state: "RetryCallState") -> TransientError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, TransientError)
    return error


def polling(read: Callable[[], Value], is_settled: Callable[[Value], bool]) -> Value:
    """Reads until a value is settled and gives that, or else the last one within the time limit."""
    import tenacity

    poll = tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda value: not is_settled(value)),
        stop=tenacity.stop_after_delay(POLL_LIMIT),
        wait=tenacity.wait_exponential(multiplier=0.25, max=5),
        sleep=sleep,
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    return poll(lambda: retrying(read))


def unless_silent(work: Callable[[Callable[[], None]], Value], who: str) -> Value:
    """Runs `work`, and abandons it if it stalls, which few drivers can do themselves.

    `work` is given a function to call at each sign of life.
    """
    signs: queue.SimpleQueue[None] = queue.SimpleQueue()
    outcome: Future[Value] = Future()

    def run() -> None:
        try:
            outcome.set_result(work(lambda: signs.put(None)))
        except BaseException as error:
            outcome.set_exception(error)
        signs.put(None)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while not outcome.done():
        try:
            signs.get(timeout=SILENCE_LIMIT)
        except queue.Empty:
            raise LookgenError(f"{who} has not answered for {SILENCE_LIMIT:,} s.") from None
    thread.join()  # a run forks only while it has no other thread
    return outcome.result()
