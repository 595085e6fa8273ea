"""What every request passes before its route: an id, the key check and a limit on its size."""

import logging
import secrets

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rollcall_server.api.auth import authenticate
from rollcall_server.api.errors import ApiError

logger = logging.getLogger(__name__)

MAX_JSON_BYTES = 32 * 2**20
_FORM_OVERHEAD_BYTES = 2**16


class Gate:
    def __init__(self, app: ASGIApp, max_upload_bytes: int) -> None:
        self._app = app
        self._max_upload_bytes = max_upload_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope)
        request_id = f"req_{secrets.token_hex(12)}"
        started = False

        async def send_with_id(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                MutableHeaders(scope=message)["x-request-id"] = request_id
            await send(message)

        try:
            if scope["path"].startswith("/v1/"):
                await authenticate(request)
            await self._app(scope, self._limited(receive, scope["path"]), send_with_id)
        except ApiError as refusal:
            await refusal.response()(scope, receive, send_with_id)
        except Exception:
            if started:
                raise
            logger.exception("%s failed: %s %s", request_id, request.method, scope["path"])
            # Only a read is safe to repeat: anything else may have taken effect.
            failure = ApiError(
                500, f"The server failed. Its log has {request_id}.", retry=request.method == "GET"
            )
            await failure.response()(scope, receive, send_with_id)

    def _limited(self, receive: Receive, path: str) -> Receive:
        is_upload = path == "/v1/files"
        limit = self._max_upload_bytes if is_upload else MAX_JSON_BYTES
        remaining = limit + (_FORM_OVERHEAD_BYTES if is_upload else 0)

        async def receive_within_limit() -> Message:
            nonlocal remaining
            message = await receive()
            remaining -= len(message.get("body", b""))
            if remaining < 0:
                raise HTTPException(413, f"The request is larger than the limit of {limit:,} bytes.")
            return message

        return receive_within_limit
