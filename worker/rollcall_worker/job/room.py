"""Gets a starting job the memory of its GPUs, which it shares with serving."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass

from rollcall.calls import CallError
from rollcall.types.graders import Grader, ScoreModelGrader
from rollcall_server.judge import ServedJudge
from rollcall_worker.vllm.sharing import Gpus

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Room:
    gpus: Gpus
    grader: Grader
    judge: ServedJudge
    _has_judge: bool = False

    @asynccontextmanager
    async def claimed(self) -> AsyncIterator[None]:
        """Inside, idle models are gone, the job's judge is loaded, and serving loads nothing more."""
        if self.gpus.indexes and isinstance(self.grader, ScoreModelGrader):
            await self._load_judge(self.grader.model)
        async with nullcontext() if self._has_judge else self.gpus.wanted(), self.gpus.turn():
            yield

    async def _load_judge(self, model: str) -> None:
        """Before the sampler, which sizes itself by what is left."""
        if not self._has_judge:
            async with self.gpus.wanted():
                self._has_judge = True
        request = {"model": model, "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 1}
        try:
            await self.judge.complete(request)
        except CallError as error:  # grading meets it again, and decides
            logger.warning("The judge %s could not be loaded ahead of the job: %s", model, error)
