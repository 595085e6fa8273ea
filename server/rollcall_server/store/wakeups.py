"""Tells workers, through arq, that a job waits. SQL says who gets it, so a message may be lost or doubled.

Each worker has a queue of its own: on a shared one, a worker that is busy or too small would use up the
message. Nothing runs inside arq, whose locks are never renewed.
"""

import asyncio
import json
import logging
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from rollcall_server.settings import Settings
from rollcall_server.store import workers
from rollcall_server.store.database import Store

if TYPE_CHECKING:
    from arq import ArqRedis

logger = logging.getLogger(__name__)

_FUNCTION = "wake"
_TIMEOUT_SECONDS = 2
_RECONNECT_SECONDS = 2
_MESSAGE_SECONDS = 60


def require_packages(settings: Settings) -> None:
    if settings.redis_url and find_spec("arq") is None:
        raise SystemExit("ROLLCALL_REDIS_URL needs arq. Install Rollcall with its `cluster` extra.")


def check(settings: Settings) -> None:
    """Raises if Redis does not answer."""

    async def ping() -> None:
        async with _connect(settings) as redis:
            await redis.ping()

    asyncio.run(ping())


def send(store: Store, job_id: str) -> None:
    """Call it after the commit. It blocks, and never raises: workers also look for jobs by themselves."""
    if not store.settings.redis_url:
        return
    try:
        asyncio.run(_enqueue(store.settings, job_id, workers.alive(store)))
    except Exception as error:
        logger.warning("Could not wake the workers, who will find the job in a few seconds: %s", error)


async def listen(settings: Settings, worker_id: str, on_message: Callable[[], None]) -> None:
    """Until it is cancelled, through any outage of Redis."""
    from arq.worker import Worker, func

    async def wake(ctx: dict[Any, Any], *args: Any, **kwargs: Any) -> None:
        on_message()

    was_reachable = True
    while True:
        try:
            async with _connect(settings) as redis:
                await redis.ping()
                was_reachable = True
                await Worker(
                    [func(wake, name=_FUNCTION)],
                    queue_name=_queue(worker_id),
                    redis_pool=redis,
                    job_serializer=_encode,
                    job_deserializer=json.loads,
                    handle_signals=False,
                    poll_delay=settings.poll_seconds,
                    job_timeout=_TIMEOUT_SECONDS,
                    max_jobs=10,
                    max_tries=1,
                    keep_result=0,
                    health_check_interval=_MESSAGE_SECONDS,
                ).async_run()
        except Exception as error:
            if was_reachable:
                logger.warning("Redis is away, so new jobs are found a few seconds later: %s", error)
            was_reachable = False
        await asyncio.sleep(_RECONNECT_SECONDS)


async def _enqueue(settings: Settings, job_id: str, recipients: list[workers.Worker]) -> None:
    async with _connect(settings) as redis:
        for queue in (_queue(worker.id) for worker in recipients):
            # arq makes a new id for each message. It would drop one whose id it has seen.
            await redis.enqueue_job(_FUNCTION, job_id, _queue_name=queue, _expires=_MESSAGE_SECONDS)
            await redis.expire(queue, _MESSAGE_SECONDS)  # a killed worker's queue would stay for ever


def _connect(settings: Settings) -> "ArqRedis":
    from arq import ArqRedis

    assert settings.redis_url
    redis: ArqRedis = ArqRedis.from_url(
        settings.redis_url, socket_timeout=_TIMEOUT_SECONDS, socket_connect_timeout=_TIMEOUT_SECONDS
    )
    redis.job_serializer, redis.job_deserializer = _encode, json.loads  # the default, pickle, can run code
    return redis


def _encode(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode()


def _queue(worker_id: str) -> str:
    return f"rollcall:{worker_id}"
