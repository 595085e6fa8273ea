"""What to do while the database or the storage is away: wait for it, or leave the work for later."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rollcall_server.store.errors import DiskFullError, is_transient

logger = logging.getLogger(__name__)

T = TypeVar("T")

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2.0


def outlast(seconds: float, call: Callable[[], T]) -> T:
    """Repeats the call through an outage of that length. A call that failed may have taken effect."""
    deadline, pause = None, _FIRST_PAUSE_SECONDS
    while True:
        try:
            return call()
        except Exception as error:
            if not is_transient(error) or not seconds or (deadline and time.monotonic() >= deadline):
                raise
            if deadline is None:
                deadline = time.monotonic() + seconds
                logger.warning("Waiting up to %g s for the database or storage: %s", seconds, reason(error))
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


@contextmanager
def or_later() -> Iterator[None]:
    """For freeing space after a change that is already made. Housekeeping finishes what this leaves."""
    try:
        yield
    except Exception as error:
        if not (is_transient(error) or isinstance(error, DiskFullError | OSError)):
            raise
        logger.warning("Some space is freed later: %s", reason(error))


def reason(error: BaseException) -> str:
    """One line, without the statement."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]
