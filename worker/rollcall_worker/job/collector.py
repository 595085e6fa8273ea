"""Runs a batch of episodes at once, and waits out an outage instead of spending steps on it."""

import asyncio
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rollcall.types.jobs import EventLevel
from rollcall.types.rollouts import Split
from rollcall_worker.dataset import Task
from rollcall_worker.episodes.episode import Episode
from rollcall_worker.episodes.loop import EpisodeLoop
from rollcall_worker.job.outages import Outages, mostly_lost
from rollcall_worker.sampling.protocol import Adapter

_RETRIES_WITHIN_GRACE = 10


@dataclass(slots=True)
class Batch:
    split: Split
    tasks: Sequence[Task]
    attempts_per_task: int
    seed: str
    episodes: list[Episode] = field(default_factory=list)  # all that ran, those that were lost included
    groups: list[list[Episode]] = field(default_factory=list)  # by task, the last run of each attempt
    seconds: float = 0.0


class Collector:
    def __init__(
        self, loop: EpisodeLoop, outages: Outages, concurrency: int, tell: Callable[[str, EventLevel], None]
    ) -> None:
        self._loop = loop
        self._outages = outages
        self._slots = asyncio.Semaphore(concurrency)
        self._tell = tell

    async def fill(self, batch: Batch, adapter: Adapter) -> None:
        """If this raises, the batch still holds the episodes that had ended."""
        started = time.monotonic()
        size = batch.attempts_per_task
        latest = await self._run(batch, adapter, range(len(batch.tasks) * size))

        grace = self._outages.grace_seconds
        deadline = time.monotonic() + grace
        if mostly_lost(latest):
            cause = next(episode.failure.message for episode in latest if episode.failure)
            waiting = f"Most rollouts were lost, and are tried again for up to {grace:g} seconds. {cause}"
            await asyncio.to_thread(self._tell, waiting, "warn")
        while mostly_lost(latest) and time.monotonic() < deadline:
            await asyncio.sleep(grace / _RETRIES_WITHIN_GRACE)
            lost = [attempt for attempt, episode in enumerate(latest) if episode.failure]
            for attempt, episode in zip(lost, await self._run(batch, adapter, lost), strict=True):
                latest[attempt] = episode
        self._outages.observe_batch(latest)
        batch.groups = [latest[start : start + size] for start in range(0, len(latest), size)]
        batch.seconds = time.monotonic() - started

    async def _run(self, batch: Batch, adapter: Adapter, attempts: Sequence[int]) -> list[Episode]:
        # A second run draws anew, or a call that breaks the tool would be made again and again.
        round_seed = f"{batch.seed}:{len(batch.episodes)}" if batch.episodes else batch.seed

        async def run_one(attempt: int) -> Episode:
            seed = random.Random(f"{round_seed}:{attempt}").getrandbits(62)
            async with self._slots:
                episode = await self._loop.run(batch.tasks[attempt // batch.attempts_per_task], adapter, seed)
            batch.episodes.append(episode)
            self._outages.observe(episode)
            return episode

        try:
            async with asyncio.TaskGroup() as group:
                running = [group.create_task(run_one(attempt)) for attempt in attempts]
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None  # the others are the same failure, seen by other episodes
        return [task.result() for task in running]
