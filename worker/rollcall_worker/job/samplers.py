"""Which sampler a job gets, and how the policy's weights reach it."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Protocol

from rollcall.types.jobs import EventLevel
from rollcall_server.settings import Settings
from rollcall_worker.hub import ModelInfo
from rollcall_worker.job.plan import Plan
from rollcall_worker.job.policy import Placement
from rollcall_worker.modeling.model import LanguageModel
from rollcall_worker.sampling.grammar import Grammars
from rollcall_worker.sampling.local import LocalSampler, affordable_cache_tokens
from rollcall_worker.sampling.protocol import Adapter, Sampler


class PolicySampler(Sampler, Protocol):
    @property
    def computed_tokens(self) -> int:
        """A count that rises, between updates, by the tokens that went through the model."""

    async def publish(self, version: int) -> Adapter:
        """The weights under training, as they are after `version` updates."""

    def making_room(self) -> AbstractAsyncContextManager[None]:
        """Around an update: the sampler gives up what memory it can."""


class SamplerChoice(Protocol):
    @property
    def announcement(self) -> str:
        """Which sampler this is, and why."""

    def context_length(self, model: LanguageModel, promised: int) -> int:
        """The longest episode that it can sample. An earlier attempt's plan has `promised` this much."""

    def open(
        self, model: LanguageModel, plan: Plan, grammars: Grammars
    ) -> AbstractAsyncContextManager[PolicySampler]: ...


async def choose_sampler(
    settings: Settings,
    job_id: str,
    base: ModelInfo,
    placement: Placement,
    tell: Callable[[str, EventLevel], None],
) -> SamplerChoice:
    """Comes before the download. `tell` writes an event, and blocks."""
    return _LocalChoice("Sampling with the built-in sampler.")


@dataclass(frozen=True, slots=True)
class _LocalChoice:
    announcement: str

    def context_length(self, model: LanguageModel, promised: int) -> int:
        return min(model.context_length, max(affordable_cache_tokens(model), promised))

    @asynccontextmanager
    async def open(
        self, model: LanguageModel, plan: Plan, grammars: Grammars
    ) -> AsyncIterator[PolicySampler]:
        cache_tokens = max(affordable_cache_tokens(model), plan.max_episode_tokens)
        yield _LocalPolicySampler(model, constraint=grammars.constraint, cache_tokens=cache_tokens)


class _LocalPolicySampler(LocalSampler):
    async def publish(self, version: int) -> Adapter:
        return Adapter(f"version-{version}")

    @asynccontextmanager
    async def making_room(self) -> AsyncIterator[None]:
        await self.clear_cache()  # the update outdates what is in it anyway
        yield
