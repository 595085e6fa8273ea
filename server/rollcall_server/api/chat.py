"""/v1/chat/completions, relayed to an inference process."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable
from contextlib import aclosing

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from rollcall.types.chat import ChatCompletion, ChatCompletionRequest
from rollcall.types.common import ErrorReply
from rollcall_server.api.auth import AppStore, ProjectId
from rollcall_server.api.errors import ApiError
from rollcall_server.inference import InferenceError, reply_lines

router = APIRouter(prefix="/chat", tags=["Chat"])

_EVENT_STREAM = "text/event-stream"


@router.post(
    "/completions",
    response_model=ChatCompletion,
    responses={200: {"content": {_EVENT_STREAM: {"schema": {"type": "string"}}}}},
)
async def create_chat_completion(
    store: AppStore, project_id: ProjectId, body: ChatCompletionRequest, request: Request
) -> Response:
    """With `stream`, the reply is a `chat.completion.chunk` in each event, and then `[DONE]`."""
    lines = reply_lines(store, project_id, body)
    try:
        # Even a stream waits for its first line, so that an early error has its HTTP status.
        first = await _while_connected(request, anext(lines))
    except InferenceError as error:
        raise _api_error(error) from error
    if body.stream:
        headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        return StreamingResponse(_events(first, lines), media_type=_EVENT_STREAM, headers=headers)
    await lines.aclose()
    return Response(first, media_type="application/json")


async def _events(first: str, rest: AsyncGenerator[str]) -> AsyncGenerator[str]:
    async with aclosing(rest):
        yield _event(first)
        try:
            async for line in rest:
                yield _event(line)
        except InferenceError as error:
            yield _event(ErrorReply(error=_api_error(error).detail).model_dump_json())
        else:
            yield _event("[DONE]")


def _event(data: str) -> str:
    return f"data: {data}\n\n"


async def _while_connected(request: Request, work: Awaitable[str]) -> str:
    task = asyncio.ensure_future(work)
    hang_up = asyncio.ensure_future(request.receive())  # the body has been read, so nothing else can come
    try:
        await asyncio.wait([task, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise ApiError(499, "The client closed the connection.")
        return task.result()
    finally:
        task.cancel()
        hang_up.cancel()


def _api_error(error: InferenceError) -> ApiError:
    return ApiError(error.status, error.message, param=error.param, code=error.code)
