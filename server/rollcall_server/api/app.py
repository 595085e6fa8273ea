"""Puts the API together."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from rollcall.types.common import ErrorReply
from rollcall_server.api import chat, files, graders, jobs, models
from rollcall_server.api.errors import handle_errors
from rollcall_server.api.gate import Gate
from rollcall_server.store import Store
from rollcall_server.store.files import sweep as sweep_files

logger = logging.getLogger(__name__)

_ROUTERS = [
    chat.router,
    files.router,
    graders.router,
    jobs.router,
    models.router,
]

# Naming "4XX" also keeps FastAPI from describing a 422, which is never sent.
_ERRORS: dict[int | str, dict[str, Any]] = {
    400: {"model": ErrorReply, "description": "Bad input, a wrong state or an unsupported feature."},
    "4XX": {
        "model": ErrorReply,
        "description": "A wrong key (401), an unknown id (404) or too much data (413).",
    },
    "5XX": {"model": ErrorReply, "description": "The header `x-should-retry` may say whether to try again."},
}


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        # The gate checks the key, so no route declares it.
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"apiKey": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"apiKey": []}]
        return schema


def create_app(store: Store) -> FastAPI:
    app = _Api(
        title="Rollcall",
        summary="Agent reinforcement fine-tuning behind OpenAI's API.",
        version=version("rollcall"),
        docs_url=None,
        redoc_url=None,
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.store = store
    app.add_middleware(Gate, max_upload_bytes=store.settings.max_upload_bytes)
    handle_errors(app)
    for router in _ROUTERS:
        app.include_router(router, prefix="/v1", responses=_ERRORS)

    @app.get("/health", openapi_extra={"security": []})
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    sweeper = asyncio.create_task(_free_expired_files(app.state.store))
    yield
    sweeper.cancel()


async def _free_expired_files(store: Store) -> None:
    while True:
        await asyncio.sleep(store.settings.sweep_seconds)
        try:
            await asyncio.to_thread(sweep_files, store)
        except Exception:
            logger.exception("Could not free the expired files")
