"""A base model in memory, and what it makes of a chat request. Importing this imports torch."""

import asyncio
import ctypes
import gc
import random
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import replace
from pathlib import Path

import torch
import transformers

from rollcall.types.chat import ChatCompletion, ChatCompletionChunk, ChatCompletionRequest, NamedToolChoice
from rollcall_server.inference import InferenceError
from rollcall_worker.episodes.turn import check_shape, sample_turn
from rollcall_worker.episodes.wire import chat_from_wire
from rollcall_worker.modeling.device import Device, DeviceUnavailable, pick_device
from rollcall_worker.modeling.model import UnsupportedModel, load_model
from rollcall_worker.rendering.messages import Chat, ReasoningEffort, ReplyShape
from rollcall_worker.rendering.renderer import RenderError, load_renderer
from rollcall_worker.sampling.grammar import GrammarError, Grammars
from rollcall_worker.sampling.local import LocalSampler
from rollcall_worker.sampling.protocol import Adapter, SampleRequest
from rollcall_worker.serving.choice import GrowingChoice
from rollcall_worker.serving.completion import replies

_EFFORTS: dict[str, ReasoningEffort] = {
    "default": "default",
    "none": "none",
    "minimal": "low",
    "low": "low",
    "medium": "medium",
    "high": "high",
    "xhigh": "high",
    "max": "high",
}


def serving_device(name: str) -> Device:
    try:
        return pick_device(name)
    except DeviceUnavailable as error:
        raise InferenceError(503, str(error), code="inference_unavailable") from error


class ServedModel:
    def __init__(self, folder: Path, device: Device) -> None:
        transformers.logging.disable_progress_bar()
        with _blaming("model", "unsupported_model"):
            self._renderer = load_renderer(folder)
            self._model = load_model(folder, device)
        self._grammars = Grammars(self._renderer.tokenizer, self._renderer.stop_ids)
        self._sampler = LocalSampler(self._model, constraint=self._grammars.constraint)

    def close(self) -> None:
        """Gives the memory back, also to other processes."""
        self._sampler.close()
        del self._sampler, self._model
        gc.collect()
        torch.cuda.empty_cache()
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc keeps what was freed
            trim(0)

    async def answer(
        self, request: ChatCompletionRequest, adapter: Adapter | None
    ) -> AsyncGenerator[ChatCompletion | ChatCompletionChunk]:
        """Yields one completion, or its chunks if the request is for a stream."""
        chat = chat_from_wire(request.messages, request.tools, _EFFORTS[request.reasoning_effort])
        shape = _reply_shape(request, chat)
        shaped_by = "tools" if shape.json_schema is None else "response_format"
        with _blaming("reasoning_effort"):
            self._renderer.check_reasoning_effort(chat.reasoning_effort)
        with _blaming("messages"):
            prompt = await asyncio.to_thread(self._renderer.prompt, chat)
        sampling = self._sample_request(request, prompt, adapter)
        seeds = random.Random(None if request.seed is None else str(request.seed))  # as an int, -1 is 1

        with _blaming(shaped_by):
            await asyncio.to_thread(check_shape, self._renderer, self._grammars, chat, shape)
            choices = []
            for index in range(request.n):
                seeded = replace(sampling, seed=seeds.getrandbits(31))
                tokens = sample_turn(self._sampler, self._renderer, chat, seeded, shape)
                choices.append(GrowingChoice(index, tokens, self._renderer, chat, request))
            async with aclosing(replies(request, len(prompt), choices)) as stream:
                async for reply in stream:
                    yield reply

    def _sample_request(
        self, request: ChatCompletionRequest, prompt: list[int], adapter: Adapter | None
    ) -> SampleRequest:
        room = self._sampler.context_length - len(prompt)
        if room < 1:
            message = (
                f"The messages and tools take {len(prompt):,} tokens, and the model's context holds "
                f"{self._sampler.context_length:,}, the reply included. Shorten them."
            )
            raise InferenceError(400, message, "messages", "context_length_exceeded")
        if max(request.logit_bias, default=0) >= self._model.vocab_size:
            message = (
                f"This model's token ids end at {self._model.vocab_size - 1}. Take them from its tokenizer."
            )
            raise InferenceError(400, message, "logit_bias", "invalid_value")
        return SampleRequest(
            prompt=tuple(prompt),
            max_tokens=min(room, request.max_completion_tokens or request.max_tokens or room),
            stop_ids=self._renderer.stop_ids,
            seed=0,
            adapter=adapter,
            temperature=request.temperature,
            top_p=request.top_p,
            frequency_penalty=request.frequency_penalty,
            presence_penalty=request.presence_penalty,
            logit_bias=request.logit_bias,
            top_logprobs=request.top_logprobs,
        )


def _reply_shape(request: ChatCompletionRequest, chat: Chat) -> ReplyShape:
    choice, tools = request.tool_choice, {tool.name: tool for tool in chat.tools}
    return ReplyShape(
        tool_choice=tools[choice.function.name] if isinstance(choice, NamedToolChoice) else choice,
        parallel_tool_calls=request.parallel_tool_calls,
        json_schema=request.response_format.answer_schema,
    )


@contextmanager
def _blaming(param: str, code: str = "invalid_value") -> Iterator[None]:
    try:
        yield
    except (GrammarError, RenderError, UnsupportedModel) as error:
        raise InferenceError(400, str(error), param, code) from error
