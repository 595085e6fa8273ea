"""One choice of a completion: sampled tokens in, deltas and then a message out."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from rollcall.types.base import JsonObject
from rollcall.types.chat import (
    AssistantMessage,
    ChatCompletionRequest,
    Choice,
    ChunkChoice,
    FinishReason,
    Logprobs,
    TokenLogprob,
    TopLogprob,
)
from rollcall_worker.episodes.wire import message_to_wire, with_call_ids
from rollcall_worker.rendering.families.base import drop_half_marker
from rollcall_worker.rendering.messages import Chat, Message
from rollcall_worker.rendering.renderer import Renderer
from rollcall_worker.sampling.protocol import Token


class GrowingChoice:
    result: Choice  # once `deltas` has ended

    def __init__(
        self,
        index: int,
        tokens: AsyncGenerator[Token],
        renderer: Renderer,
        chat: Chat,
        request: ChatCompletionRequest,
    ) -> None:
        self.index = index
        self.token_ids: list[int] = []
        self.reasoning_tokens = 0
        self._tokens = tokens
        self._renderer = renderer
        self._chat = chat
        self._request = request
        self._logprobs: list[TokenLogprob] = []
        self._sent_logprobs = 0
        self._sent_text: dict[str, str] = {}

    async def deltas(self) -> AsyncGenerator[ChunkChoice]:
        """Samples the turn. Unless the request is for a stream, all of it comes in the last delta."""
        stopped = False
        async with aclosing(self._tokens):
            async for token in self._tokens:
                self.token_ids.append(token.id)
                if token.id in self._renderer.stop_ids:
                    break
                if self._request.logprobs:
                    self._logprobs.append(self._logprob(token))
                if self._request.stream or self._request.stop:
                    message, stopped = self._read(partial=True)
                    if stopped:
                        break
                    if self._request.stream and (delta := self._new_text(self._settled(message))):
                        yield self._chunk(delta)
        if not stopped:
            message, stopped = self._read(partial=False)
        yield self._finish(message, ended=stopped or self.token_ids[-1] in self._renderer.stop_ids)

    def _read(self, *, partial: bool) -> tuple[Message, bool]:
        """The message so far, and whether a stop string ends its content."""
        turn = self._renderer.parse(self._chat, self.token_ids, partial=partial)
        self.reasoning_tokens = turn.reasoning_tokens
        content = turn.message.content
        end = min((content.index(stop) for stop in self._request.stop if stop in content), default=None)
        return replace(turn.message, content=content[:end]), end is not None

    def _settled(self, message: Message) -> JsonObject:
        """The text that more tokens cannot take back, as they could the start of a stop string."""
        shortened = [drop_half_marker(message.content, stop) for stop in self._request.stop]
        content = min([message.content, *shortened], key=len)
        return {"reasoning_content": message.reasoning or None, "content": content or None}

    def _new_text(self, message: JsonObject) -> JsonObject:
        delta = {}
        for key in ("reasoning_content", "content"):
            if (text := message.get(key)) not in (None, self._sent_text.get(key)):
                delta[key] = message[key][len(self._sent_text.get(key, "")) :]
                self._sent_text[key] = str(text)
        return delta

    def _finish(self, message: Message, *, ended: bool) -> ChunkChoice:
        reason: FinishReason = "length" if not ended else "tool_calls" if message.tool_calls else "stop"
        wire = message_to_wire(with_call_ids(message))
        self.result = Choice(
            index=self.index,
            message=AssistantMessage(**wire),
            finish_reason=reason,
            logprobs=Logprobs(content=self._logprobs) if self._request.logprobs else None,
        )
        delta = self._new_text(wire)
        if message.tool_calls:
            delta["tool_calls"] = [{"index": index, **call} for index, call in enumerate(wire["tool_calls"])]
        return self._chunk(delta, reason)

    def _chunk(self, delta: JsonObject, reason: FinishReason | None = None) -> ChunkChoice:
        new, self._sent_logprobs = self._logprobs[self._sent_logprobs :], len(self._logprobs)
        logprobs = Logprobs(content=new) if self._request.logprobs else None
        return ChunkChoice(index=self.index, delta=delta, finish_reason=reason, logprobs=logprobs)

    def _logprob(self, token: Token) -> TokenLogprob:
        def fields(token_id: int, logprob: float) -> JsonObject:
            spelling = self._renderer.token_bytes(token_id)
            return {
                "token": spelling.decode(errors="backslashreplace"),
                "logprob": logprob,
                "bytes": [*spelling],
            }

        alternatives = [TopLogprob(**fields(*alternative)) for alternative in token.alternatives]
        return TokenLogprob(**fields(token.id, token.logprob), top_logprobs=alternatives)
