"""Samples a request's choices side by side, and wraps them as one completion or as its chunks."""

import asyncio
import secrets
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from rollcall.types.base import JsonObject
from rollcall.types.chat import (
    ChatCompletion,
    ChatCompletionChunk,
    ChatCompletionRequest,
    ChunkChoice,
    CompletionTokensDetails,
    Usage,
)
from rollcall_worker.serving.choice import GrowingChoice


async def replies(
    request: ChatCompletionRequest, prompt_tokens: int, choices: Sequence[GrowingChoice]
) -> AsyncGenerator[ChatCompletion | ChatCompletionChunk]:
    head: JsonObject = {
        "id": f"chatcmpl-{secrets.token_hex(12)}",
        "created": int(time.time()),
        "model": request.model,
    }
    # The openai client needs the choices opened in order. They wait for the first delta, so that a
    # failure before it is still an HTTP error.
    openings = [ChunkChoice(index=choice.index, delta={"role": "assistant"}) for choice in choices]
    async with aclosing(_interleaved(choices)) as deltas:
        async for delta in deltas:
            if request.stream:
                for part in [*openings, delta]:
                    yield ChatCompletionChunk(**head, choices=[part])
                openings = []

    usage = _usage(prompt_tokens, choices)
    if not request.stream:
        yield ChatCompletion(**head, choices=[choice.result for choice in choices], usage=usage)
    elif request.stream_options and request.stream_options.include_usage:
        yield ChatCompletionChunk(**head, choices=[], usage=usage)


async def _interleaved(choices: Sequence[GrowingChoice]) -> AsyncGenerator[ChunkChoice]:
    arrivals: asyncio.Queue[ChunkChoice | Exception] = asyncio.Queue()

    async def forward(choice: GrowingChoice) -> None:
        try:
            async for delta in choice.deltas():
                arrivals.put_nowait(delta)
        except Exception as error:
            arrivals.put_nowait(error)

    tasks = [asyncio.create_task(forward(choice)) for choice in choices]
    try:
        unfinished = len(choices)
        while unfinished:
            arrival = await arrivals.get()
            if isinstance(arrival, Exception):
                raise arrival
            unfinished -= arrival.finish_reason is not None
            yield arrival
    finally:
        for task in tasks:
            task.cancel()


def _usage(prompt_tokens: int, choices: Sequence[GrowingChoice]) -> Usage:
    completion_tokens = sum(len(choice.token_ids) for choice in choices)
    reasoning_tokens = sum(choice.reasoning_tokens for choice in choices)
    return Usage(
        prompt_tokens=prompt_tokens,
        completion_tokens=completion_tokens,
        total_tokens=prompt_tokens + completion_tokens,
        completion_tokens_details=CompletionTokensDetails(reasoning_tokens=reasoning_tokens),
    )
