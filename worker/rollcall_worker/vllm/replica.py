"""One server as a sampler sees it: checked and ready, or away and watched for its return."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from rollcall_worker.sampling.protocol import Adapter
from rollcall_worker.vllm.client import Away, Server, VllmError

logger = logging.getLogger(__name__)

POLL_SECONDS = 1.0

# Raises unless the server is fit for use, and returns the name under which it serves the base model.
Admit = Callable[[Server], Awaitable[str]]


@dataclass(eq=False, slots=True)
class Run:
    """A server from its checks until it next fails. A restart empties it of adapters."""

    server: Server
    base_name: str
    _loaded: set[str] = field(default_factory=set)
    _loading: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def model_for(self, adapter: Adapter | None) -> str:
        """The name to ask for. Loads the adapter if need be."""
        if adapter is None:
            return self.base_name
        if adapter.path is None:
            raise ValueError("vLLM can only use an adapter that is in a folder.")
        if adapter.name not in self._loaded:
            async with self._loading:
                if adapter.name not in self._loaded:
                    await self.server.load_adapter(adapter.name, adapter.path)
                    self._loaded.add(adapter.name)
        return adapter.name


class Replica:
    def __init__(self, server: Server, admit: Admit, warn: Callable[[str], None]) -> None:
        """`warn` may block."""
        self.server = server
        self.run: Run | None = None
        self.fault: Away | VllmError | None = None  # why there is no run
        self.open_requests = 0
        self._admit = admit
        self._warn = warn
        self._watch: asyncio.Task[None] | None = None

    async def start(self) -> None:
        """Raises VllmError if the server answers, and is not fit for use."""
        try:
            self.run = Run(self.server, await self._admit(self.server))
        except Away as fault:
            self.lose(None, fault)

    def lose(self, run: Run | None, fault: Away) -> None:
        """All the requests of a run report its end, and some of them late."""
        if run is self.run:
            self.run, self.fault = None, fault
            self._watch = asyncio.create_task(self._await_return())

    def close(self) -> None:
        if self._watch:
            self._watch.cancel()

    async def _await_return(self) -> None:
        await self._tell(f"{self.fault} Sampling goes on elsewhere, or when it is back.")
        while self.run is None:
            await asyncio.sleep(POLL_SECONDS)
            try:
                self.run = Run(self.server, await self._admit(self.server))
            except Away as fault:
                self.fault = fault
            except VllmError as fault:
                if not isinstance(self.fault, VllmError):
                    await self._tell(fault.message)
                self.fault = fault
                await asyncio.sleep(10 * POLL_SECONDS)  # these checks make it work, and it needs a restart
        logger.info("%s is back", self.server)

    async def _tell(self, message: str) -> None:
        logger.warning(message)
        try:
            await asyncio.to_thread(self._warn, message)
        except Exception:  # the database may be away too, which must not end the watch
            logger.exception("A warning could not be recorded")
