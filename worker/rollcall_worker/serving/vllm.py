"""A base model that vLLM holds, and the checkpoints that have been loaded onto it."""

import asyncio
import json
import shutil
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from rollcall_server.settings import Settings
from rollcall_worker.hub import ModelInfo
from rollcall_worker.sampling.grammar import Grammars
from rollcall_worker.sampling.protocol import Adapter, SampleRequest, Token
from rollcall_worker.vllm.adapters import Shelf
from rollcall_worker.vllm.checks import check_server
from rollcall_worker.vllm.choice import Named, Own, text_config, worker_gpus
from rollcall_worker.vllm.client import Server
from rollcall_worker.vllm.launch import Launch
from rollcall_worker.vllm.sampler import VllmSampler
from rollcall_worker.vllm.supervisor import OwnVllm

MAX_ADAPTERS = 16

_ADAPTERS_IN_A_BATCH = 4
_FIRST_RANK = 64  # our own vLLM is started anew for an adapter that needs more
_CACHE_SHARE = 0.15  # of the memory beyond vLLM's needs, so that a job can still start

ADAPTER_RANKS = _ADAPTERS_IN_A_BATCH * _FIRST_RANK


@dataclass(eq=False, slots=True)
class _Shelved:
    adapter: Adapter
    users: int = 0
    last_used: float = 0.0


class VllmEngine:
    max_logit_biases = 1024

    def __init__(self, base: ModelInfo) -> None:
        self.vocab_size = text_config(base).get("vocab_size", 2**31)
        self.context_length = 0  # until a server has said
        self._base = base
        self._rank = _FIRST_RANK
        self._own: OwnVllm | None = None
        self._shelved: dict[str, _Shelved] = {}  # by the stored adapter's name
        self._shelving = asyncio.Lock()
        self._closing = AsyncExitStack()

    async def start(self, settings: Settings, source: Named | Own, grammars: Grammars) -> None:
        async with AsyncExitStack() as stack:
            shelf = await asyncio.to_thread(Shelf, settings.adapter_root, "serving")
            stack.callback(shelf.close)
            patience = settings.outage_grace_seconds
            if isinstance(source, Named):
                servers, self.context_length = source.servers, source.context_length
            else:
                own = OwnVllm(partial(self._launch, source), worker_gpus(settings).turn)
                self._own = await stack.enter_async_context(own)
                servers, patience = [self._own.server], patience + self._own.restart_seconds
            sampler = VllmSampler(
                servers, shelf, admit=self._admit, constraint=grammars.constraint, patience_seconds=patience
            )
            self._sampler = await stack.enter_async_context(sampler)
            self._closing = stack.pop_all()

    def sample(self, request: SampleRequest) -> AsyncGenerator[Token]:
        return self._sampler.sample(request)

    @asynccontextmanager
    async def using(self, stored: Adapter) -> AsyncIterator[Adapter]:
        while (shelved := self._shelved.get(stored.name)) is None:
            await asyncio.shield(self._shelve(stored))  # a client that leaves must not orphan the copy
        shelved.users += 1
        self._evict(self._unused()[: max(0, len(self._shelved) - MAX_ADAPTERS)])
        try:
            yield shelved.adapter
        finally:
            shelved.users -= 1
            shelved.last_used = time.monotonic()

    def evict_adapters(self, idle_seconds: float) -> None:
        idle_since = time.monotonic() - idle_seconds
        self._evict([name for name in self._unused() if self._shelved[name].last_used < idle_since])

    async def close(self) -> None:
        await self._closing.aclose()

    async def _shelve(self, stored: Adapter) -> None:
        """A copy, because the store may free its own while vLLM needs the files."""
        assert stored.path
        async with self._shelving:
            if stored.name in self._shelved:
                return
            rank = json.loads((stored.path / "adapter_config.json").read_bytes())["r"]
            if self._own and rank > self._rank:
                self._rank = rank
                await self._own.restart()
            adapter = await asyncio.to_thread(self._sampler.shelf.add, partial(shutil.copytree, stored.path))
            self._shelved[stored.name] = _Shelved(adapter, last_used=time.monotonic())

    def _unused(self) -> list[str]:
        """The least recently used first."""
        names = [name for name, shelved in self._shelved.items() if not shelved.users]
        return sorted(names, key=lambda name: self._shelved[name].last_used)

    def _evict(self, names: list[str]) -> None:
        for name in names:
            self._sampler.retire(self._shelved.pop(name).adapter)

    async def _admit(self, server: Server) -> str:
        # Ours takes the longest context that fits, which a restart can change.
        card = await check_server(server, self._base, 0 if self._own else self.context_length)
        if self._own and card.context_length:
            self.context_length = card.context_length
        return card.name

    def _launch(self, source: Own) -> Launch:
        return source.launch(
            cache_share=_CACHE_SHARE,
            sleeps=False,
            lora_rank=self._rank,
            adapters=_ADAPTERS_IN_A_BATCH,
            context_length=None,
        )
