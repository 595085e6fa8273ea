"""Waiting, and saying how far the drill is."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

PATIENCE_SECONDS = 600  # so that a slow recovery is measured, and only none at all ends the drill
_STARTED = time.monotonic()
_FAILURES: list[BaseException] = []


class Stuck(Exception):
    """The drill cannot go on."""


def wait_for(what: str, condition: Callable[[], T | None], seconds: float = PATIENCE_SECONDS) -> T:
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise Stuck(f"Waited {seconds:g} s in vain for {what}.")
        pause(0.5)
    return value


def pause(seconds: float) -> None:
    """Raises if another thread has failed."""
    deadline = time.monotonic() + seconds
    while not _FAILURES:
        if (left := deadline - time.monotonic()) <= 0:
            return
        time.sleep(min(left, 0.5))
    raise Stuck(repr(_FAILURES[0]))


@contextmanager
def ending_all_waits_on_failure() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        _FAILURES.append(error)
        raise


def elapsed() -> float:
    return time.monotonic() - _STARTED


def say(text: str) -> None:
    minutes, seconds = divmod(int(elapsed()), 60)
    print(f"{minutes:2}:{seconds:02} {text}\n", end="", flush=True)  # one write, because threads share it
