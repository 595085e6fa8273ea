"""Asking a service that may hang, and saying what went wrong without giving its password away."""

import asyncio
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar
from urllib.parse import unquote

from rollcall_server.settings import Settings

T = TypeVar("T")

# It is greedy, because people forget to escape an @ or a / in a password.
_PASSWORD = re.compile(r"://[^:/]*:(.+)@|[?&]\w*password=([^&]+)")


def in_background(call: Callable[[], T]) -> Future[T]:
    """Unlike a pool's thread, one that hangs here does not keep the program from exiting."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Probe(Generic[T]):
    """Callers share the call that is under way, so a service that hangs holds one thread and no more."""

    def __init__(self, call: Callable[[], T]) -> None:
        self._call = call
        self._latest: Future[T] | None = None

    async def within(self, seconds: float) -> T:
        """Raises what the call does, or TimeoutError."""
        if self._latest is None or self._latest.done():
            self._latest = in_background(self._call)
        return await asyncio.wait_for(asyncio.wrap_future(self._latest), seconds)


def one_line(error: BaseException, settings: Settings) -> str:
    text = str(error).strip().partition("\n")[0] or type(error).__name__
    return hide_passwords(text, settings)


def hide_passwords(text: str, settings: Settings) -> str:
    for url in (settings.database_url, settings.redis_url, settings.storage_url, *settings.vllm_url):
        for match in _PASSWORD.finditer(url or ""):
            password = match[1] or match[2]
            # A driver takes what follows a bare @ for part of the host, and names it in its error.
            for secret in (password, unquote(password), *filter(None, password.split("@")[1:])):
                text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    return text
