"""Listens on loopback for the API's requests, and tells the store where."""

import asyncio
import json
import logging
import secrets
import socket
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from rollcall_server.inference import InferenceError, InferenceRequest
from rollcall_server.settings import load_settings
from rollcall_server.store import Store, servers
from rollcall_worker.sampling.protocol import Adapter
from rollcall_worker.serving.pool import ModelPool

logger = logging.getLogger(__name__)


def main() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    with suppress(KeyboardInterrupt):
        InferenceServer(Store(load_settings())).run()


class InferenceServer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._pool = ModelPool(store.settings.device)
        self._token = secrets.token_urlsafe(32)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        app = Starlette(routes=[Route("/chat", self._chat, methods=["POST"])], lifespan=self._registered)
        self._http = uvicorn.Server(
            uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=2)
        )

    def run(self) -> None:
        """Until `stop`, SIGTERM or SIGINT."""
        self._http.run([self._listener])

    def stop(self) -> None:
        self._http.should_exit = True

    async def _chat(self, request: Request) -> Response:
        given = request.headers.get("authorization", "").removeprefix("Bearer ")
        if not secrets.compare_digest(given.encode(), self._token.encode()):
            return Response(status_code=401)
        # A streaming response cancels its work when the caller hangs up, even if it has only one line.
        lines = self._lines(InferenceRequest.model_validate(await request.json()))
        return StreamingResponse(lines, media_type="application/x-ndjson")

    async def _lines(self, request: InferenceRequest) -> AsyncGenerator[str]:
        blob = request.model.adapter  # never changes, so its name can key the sampler's cache
        adapter = Adapter(blob, self._store.blobs.local_path(blob)) if blob else None
        try:
            async with (
                self._pool.use(request.model.base, request.model.revision) as model,
                aclosing(model.answer(request.chat, adapter)) as replies,
            ):
                async for reply in replies:
                    yield json.dumps(reply.model_dump()) + "\n"  # in ASCII, so that it is one line
        except InferenceError as error:
            yield error.to_line()
        except Exception as error:
            logger.exception("A chat with %s failed", request.chat.model)
            message = f"Inference failed with {type(error).__name__}. The server's log has the details."
            yield InferenceError(500, message).to_line()

    @asynccontextmanager
    async def _registered(self, app: Starlette) -> AsyncIterator[None]:
        heartbeat = asyncio.create_task(self._beat())
        yield
        heartbeat.cancel()
        await asyncio.to_thread(servers.unregister, self._store, self._url)

    async def _beat(self) -> None:
        settings = self._store.settings
        while True:
            try:
                self._pool.unload_idle(settings.model_idle_seconds)
                self._pool.changed.clear()
                await asyncio.to_thread(
                    servers.register, self._store, self._url, self._token, self._pool.base_models()
                )
            except Exception:
                logger.exception("The heartbeat failed, and is tried again")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._pool.changed.wait(), settings.lease_seconds / 3)
