"""The sampler over one or more vLLM servers that hold the same base model."""

import asyncio
import resource
import time
from collections import OrderedDict
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Self

from rollcall_worker.sampling.protocol import Adapter, Constraint, Interrupted, SampleRequest, Token
from rollcall_worker.vllm import adapters
from rollcall_worker.vllm.client import Away, Server, VllmError, misconfigured
from rollcall_worker.vllm.grammar import for_vllm, with_mask
from rollcall_worker.vllm.replica import Admit, Replica, Run

_TRIES = 10  # a request that meets so many failures is their cause
_REMEMBERED_EPISODES = 2**16
_SPARE_REQUESTS = 16  # over the idlest replica's load, for keeping a task's attempts together


class VllmSampler:
    def __init__(
        self,
        servers: Sequence[Server],
        shelf: adapters.Shelf,
        *,
        admit: Admit,
        constraint: Callable[[str], Constraint],
        patience_seconds: float,
        warn: Callable[[str], None] = lambda message: None,
        chunk_tokens: int = 1,
    ) -> None:
        """`chunk_tokens` above 1 saves work on both sides, and delivers tokens in bursts."""
        self.shelf = shelf
        self._replicas = [Replica(server, admit, warn) for server in servers]
        self._constraint = constraint
        self._patience_seconds = patience_seconds
        self._chunk_tokens = chunk_tokens
        self._homes: OrderedDict[str, Replica] = OrderedDict()
        self._retiring: set[asyncio.Task[None]] = set()
        self._settled_at = 0.0  # by when vLLM has dropped the requests that were closed early
        with suppress(ValueError, OSError):  # each open request is a connection
            _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    @property
    def computed_tokens(self) -> int:
        return sum(replica.server.computed_tokens for replica in self._replicas)

    async def __aenter__(self) -> Self:
        """Checks the servers, and waits for one if all are away."""
        try:
            for replica in self._replicas:
                await replica.start()
            await self._wait_for_any()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        for replica in self._replicas:
            replica.close()
        await asyncio.gather(*self._retiring, *map(self._remove, list(self.shelf.adapters)))

    async def preload(self, adapter: Adapter, witness: Adapter | None = None) -> None:
        """Otherwise a server loads an adapter with its first request for it.

        `witness` is one that `admit` loads. A server without it has restarted, and is checked again.
        """

        async def load(replica: Replica, run: Run) -> None:
            try:
                await run.model_for(adapter)
                if witness and all(card.name != witness.name for card in await run.server.cards()):
                    raise Away(f"{run.server} has lost its adapters, so it must have restarted.")
            except Away as fault:
                replica.lose(run, fault)

        await asyncio.gather(*(load(replica, replica.run) for replica in self._replicas if replica.run))

    def retire(self, adapter: Adapter) -> None:
        """Unloads and then deletes it, in the background. No request for it may be open, or follow."""
        task = asyncio.create_task(self._remove(adapter))
        self._retiring.add(task)
        task.add_done_callback(self._retiring.discard)

    async def sample(self, request: SampleRequest) -> AsyncGenerator[Token]:
        if request.grammar:
            request = replace(request, grammar=for_vllm(request.grammar, request.stop_ids))
        constraint = await asyncio.to_thread(self._constraint, request.grammar) if request.grammar else None
        for _ in range(_TRIES):
            replica, run = await self._route(request)
            has_begun = False
            replica.open_requests += 1
            try:
                async with aclosing(self._complete(run, request)) as tokens:
                    async for token in tokens:
                        has_begun = True
                        yield with_mask(token, constraint) if constraint else token
                return
            except Away as fault:
                replica.lose(run, fault)
                cause = str(fault)
                if has_begun:  # vLLM cannot take up a grammar or a penalty halfway
                    break
            finally:
                replica.open_requests -= 1
        raise Interrupted(cause)

    async def _complete(self, run: Run, request: SampleRequest) -> AsyncGenerator[Token]:
        count, is_whole = 0, False
        try:
            model = await run.model_for(request.adapter)
            async with aclosing(run.server.complete(model, request, self._chunk_tokens)) as tokens:
                async for token in tokens:
                    count += 1
                    is_whole = token.id in request.stop_ids or count == request.max_tokens
                    yield token
        finally:
            if not is_whole:
                self._settled_at = time.monotonic() + adapters.SETTLING_SECONDS
        if not is_whole:
            raise misconfigured(
                f"{run.server} ended a reply after {count} of {request.max_tokens} tokens, for a reason of "
                "its own. Start it with --generation-config vllm."
            )

    async def _route(self, request: SampleRequest) -> tuple[Replica, Run]:
        """An episode stays where its prefix is cached. So do a task's attempts, if the load allows."""
        runs = await self._wait_for_any()
        replica = self._homes.pop(request.affinity, None) if request.affinity else None
        if replica is None or replica not in runs:
            replica = max(runs, key=lambda each: hash((each.server.url, request.prompt)))
            idlest = min(runs, key=lambda each: each.open_requests)
            if replica.open_requests >= 1.25 * idlest.open_requests + _SPARE_REQUESTS:
                replica = idlest
        if request.affinity:
            self._homes[request.affinity] = replica
            if len(self._homes) > _REMEMBERED_EPISODES:
                self._homes.popitem(last=False)
        return replica, runs[replica]

    async def _wait_for_any(self) -> dict[Replica, Run]:
        deadline = time.monotonic() + self._patience_seconds
        while not (runs := {replica: replica.run for replica in self._replicas if replica.run}):
            if time.monotonic() > deadline:
                faults = [replica.server.start_failure or replica.fault for replica in self._replicas]
                known = next((fault for fault in faults if isinstance(fault, VllmError)), None)
                raise known or unavailable(" ".join(map(str, faults)), self._patience_seconds)
            await asyncio.sleep(0.25)
        return runs

    async def _remove(self, adapter: Adapter) -> None:
        # A server that misses this keeps only a name, for which nobody asks again.
        unloads = (replica.server.unload_adapter(adapter.name) for replica in self._replicas)
        await asyncio.gather(*unloads, return_exceptions=True)
        await asyncio.sleep(self._settled_at - time.monotonic())
        await asyncio.to_thread(self.shelf.remove, adapter)


def unavailable(cause: str, waited_seconds: float) -> VllmError:
    return VllmError(
        "vllm_unavailable",
        f"{cause} It was not back within {waited_seconds:.0f} seconds. See its log, and check "
        "ROLLCALL_VLLM_URL if you run it yourself. ROLLCALL_OUTAGE_GRACE_SECONDS sets the wait.",
    )
