"""A vLLM of our own: started, started again when it dies, and never left behind."""

import asyncio
import logging
import os
import secrets
import subprocess
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, nullcontext, suppress
from tempfile import TemporaryFile

from rollcall.processes import free_port, tethered
from rollcall_worker.vllm.client import Away, Server, VllmError
from rollcall_worker.vllm.launch import Launch

logger = logging.getLogger(__name__)

_START_SECONDS = 1800  # a large model on a slow disk, and its first compilation
_POLL_SECONDS = 0.5
_LOG_END_BYTES = 2**16
_LOG_END_LINES = 12


class OwnVllm:
    launch: Launch  # of its last start

    def __init__(
        self,
        plan_launch: Callable[[], Launch],
        turn: Callable[[], AbstractAsyncContextManager[object]] = nullcontext,
    ) -> None:
        """`plan_launch` is asked before each start, because the free memory changes. It may block.

        `turn` is held for each restart. For the first start, and for sleep, the caller holds it.
        """
        self._plan_launch = plan_launch
        self._turn = turn
        self.restart_seconds = 0.0  # a generous guess, from its last start
        self._key = secrets.token_urlsafe(32)
        self.server = Server("http://127.0.0.1:0", self._key)
        self.server.on_hang = self.kill
        self._running = ExitStack()
        self._process: subprocess.Popen[bytes] | None = None
        self._memory = asyncio.Lock()  # a start and an update both count on all that is free
        self._watch: asyncio.Task[None] | None = None

    async def __aenter__(self) -> "OwnVllm":
        try:
            await self._start()
        except BaseException:
            await self.__aexit__()
            raise
        self._watch = asyncio.create_task(self._restart_when_dead())
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._watch:
            self._watch.cancel()
        await asyncio.to_thread(self._running.close)

    def kill(self) -> None:
        """It is then started again."""
        if self._process:
            self._process.kill()

    async def restart(self) -> None:
        async with self._turn(), self._memory:
            await self._start()

    @asynccontextmanager
    async def asleep(self) -> AsyncIterator[None]:
        """Inside, it holds next to no memory: if it will not sleep, it is stopped."""
        async with self._memory:
            self.server.awake.clear()
            try:
                await self.server.sleep()
            except (Away, VllmError) as fault:
                logger.warning("%s It did not go to sleep, and is stopped.", fault)
                await asyncio.to_thread(self._running.close)
            try:
                yield
                try:
                    await self.server.wake()
                except (Away, VllmError):
                    self.kill()
            finally:
                self.server.awake.set()

    def _is_dead(self) -> bool:
        return self._process is None or self._process.poll() is not None

    async def _restart_when_dead(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS * (10 if self.server.start_failure else 1))
            if not self._is_dead():
                continue
            async with self._turn(), self._memory:
                if not self._is_dead():
                    continue
                logger.warning("vLLM has ended, and is started again. Its log ends:\n%s", self._log_end())
                try:
                    await self._start()
                except VllmError as failure:
                    logger.error(failure.message)
                    self.server.start_failure = failure

    async def _start(self) -> None:
        await asyncio.to_thread(self._running.close)  # the engine may have outlived its server
        self.launch = await asyncio.to_thread(self._plan_launch)
        started, port = time.monotonic(), free_port()
        self.server.url = f"http://127.0.0.1:{port}"
        logger.info("Starting %s for %s", self.server, self.launch.name)
        self._log = TemporaryFile("a+b")  # noqa: SIM115  # it is read after the process has ended
        environment = self.launch.environment(os.environ, self._key)
        try:
            child = tethered(self.launch.command(port), environment, stderr=self._log.fileno())
            self._process = self._running.enter_context(child)
        except OSError as error:
            raise _start_failure(f"vLLM cannot be run: {error}") from error
        while not self._is_dead() and time.monotonic() < started + _START_SECONDS:
            with suppress(Away):
                await self.server.cards()
                seconds = time.monotonic() - started
                self.restart_seconds, self.server.start_failure = 3 * seconds, None
                logger.info("%s is ready after %.0f seconds", self.server, seconds)
                return
            await asyncio.sleep(_POLL_SECONDS)
        outcome = "ended as it started" if self._is_dead() else f"was not ready in {_START_SECONDS} seconds"
        self.kill()
        raise _start_failure(f"vLLM {outcome}. Its log ends:\n{self._log_end()}")

    def _log_end(self) -> str:
        size = os.fstat(self._log.fileno()).st_size
        end = os.pread(self._log.fileno(), _LOG_END_BYTES, max(0, size - _LOG_END_BYTES))
        lines = end.decode(errors="replace").replace(self._key, "...").splitlines()
        # The engine's own error comes first, and then the server's long account of having lost it.
        causes = [line for line in lines[:-_LOG_END_LINES] if "Error: " in line][-3:]
        return "\n".join(line[:500] for line in [*causes, *lines[-_LOG_END_LINES:]])


def _start_failure(what: str) -> VllmError:
    advice = "ROLLCALL_VLLM_ARGS changes its flags, and ROLLCALL_SAMPLER=local does without it."
    return VllmError("vllm_start_failed", f"{what}\n{advice}")
