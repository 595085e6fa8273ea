"""Posts the model's tool calls to the user's servers."""

import json
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace

from rollcall import jsontext
from rollcall.calls import (
    MAX_BODY_BYTES,
    CallError,
    Http,
    HttpReply,
    PermanentError,
    display_url,
    redact,
    with_retries,
)
from rollcall.types.base import JsonObject
from rollcall.types.jobs import ToolEndpoint


@dataclass(frozen=True, slots=True)
class ToolResult:
    output: str  # for the model
    is_error: bool = False
    latency: float = 0.0  # seconds, retries included
    failure: str | None = None  # the tool's server failed, so the rollout is to be discarded
    permanent: bool = False  # every other call to this tool will fail in the same way


class ToolCaller:
    def __init__(self, tools: Iterable[ToolEndpoint], http: Http, backoff_seconds: float = 1.0) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._http = http
        self._backoff_seconds = backoff_seconds

    def __contains__(self, name: str) -> bool:
        """Whether the job gave this tool a `server_url`."""
        return name in self._tools

    async def call(
        self, name: str, arguments: JsonObject, call_id: str, item: JsonObject, trace_id: str
    ) -> ToolResult:
        body = {
            "type": "function_call",
            "id": f"fc_{uuid.uuid4().hex}",
            "call_id": call_id,
            "name": name,
            "arguments": json.dumps(arguments, ensure_ascii=False),
            "item": item,
            "trace_id": trace_id,
        }
        started = time.monotonic()
        result = await self._send(self._tools[name], jsontext.encode(body))
        return replace(result, output=jsontext.clean(result.output), latency=time.monotonic() - started)

    async def _send(self, tool: ToolEndpoint, body: bytes) -> ToolResult:
        if len(body) > MAX_BODY_BYTES:
            return ToolResult("Error 413: the call is larger than 1 MB.", is_error=True)
        try:
            reply = await with_retries(lambda: self._post(tool, body), self._backoff_seconds)
        except CallError as error:
            failure = f"The tool '{tool.name}' failed: {display_url(tool.server_url)}: {error}"
            return ToolResult("", is_error=True, failure=failure, permanent=isinstance(error, PermanentError))
        return _read(tool, reply)

    async def _post(self, tool: ToolEndpoint, body: bytes) -> HttpReply:
        reply = await self._http.post(tool.server_url, tool.headers, body)
        if reply.status >= 500 or reply.status == 429:  # a busy server is not the model's fault
            raise CallError(reply.describe(tool.headers))
        return reply


def _read(tool: ToolEndpoint, reply: HttpReply) -> ToolResult:
    if reply.too_large:
        return ToolResult("Error 413: the tool's reply is larger than 1 MB.", is_error=True)
    body = jsontext.loose_object(reply.text)
    output = body.get("output")
    text = output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)
    if reply.ok and "output" in body:
        return ToolResult(text)
    if reply.ok:
        error = 'Error: the tool\'s reply is not a JSON object with "output".'
    elif reply.status < 400:
        error = f"Error {reply.status}: the tool's server answered with a redirect, which is not followed."
    elif output is not None:
        error = redact(text, tool.headers)
    else:
        error = reply.error_text(tool.headers) or f"Error {reply.status}"
    return ToolResult(error, is_error=True)
