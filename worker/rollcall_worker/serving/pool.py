"""The base models in memory: loaded on first use, and unloaded when idle or in the way."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING

from rollcall_server.inference import InferenceError
from rollcall_worker import hub

if TYPE_CHECKING:
    from rollcall_worker.serving.model import ServedModel

_Key = tuple[str, str | None]  # a base model and its revision, as a request names them

_HEADROOM = 1.25  # over the weights, for adapters, activations and a first cache
_STATUS_BY_CODE = {"model_not_found": 404, "hub_unreachable": 503}


@dataclass(eq=False)
class _Loaded:
    info: hub.ModelInfo
    model: "ServedModel"
    keys: set[_Key]  # a chat names no revision for a base model, and a checkpoint names its commit
    users: int = 0
    last_used: float = field(default_factory=time.monotonic)


class ModelPool:
    def __init__(self, device_name: str) -> None:
        self.changed = asyncio.Event()
        self._device_name = device_name
        self._loaded: list[_Loaded] = []
        self._loading: dict[_Key, asyncio.Task[None]] = {}
        self._memory = asyncio.Lock()  # one load at a time, or two would count on the same free memory

    def base_models(self) -> list[str]:
        return sorted({loaded.info.name for loaded in self._loaded})

    @asynccontextmanager
    async def use(self, base: str, revision: str | None) -> AsyncIterator["ServedModel"]:
        key = (base, revision)
        while (loaded := next((each for each in self._loaded if key in each.keys), None)) is None:
            if key not in self._loading:
                self._loading[key] = asyncio.create_task(self._load(key))
            await asyncio.shield(self._loading[key])  # a client that gives up finds it ready next time
        loaded.users += 1
        try:
            yield loaded.model
        finally:
            loaded.users -= 1
            loaded.last_used = time.monotonic()

    def unload_idle(self, idle_seconds: float) -> None:
        for loaded in self._unused():
            if time.monotonic() - loaded.last_used > idle_seconds:
                self._unload(loaded)

    async def _load(self, key: _Key) -> None:
        try:
            info = await asyncio.to_thread(hub.inspect_model, *key)
            # torch takes seconds and hundreds of megabytes, which a server that is never asked can save.
            await asyncio.to_thread(import_module, "rollcall_worker.serving.model")
            await self._add(key, info)
        except hub.ModelUnavailable as error:
            status = _STATUS_BY_CODE.get(error.code, 400)
            raise InferenceError(status, error.message, "model", error.code) from error
        finally:
            del self._loading[key]

    async def _add(self, key: _Key, info: hub.ModelInfo) -> None:
        from rollcall_worker.serving.model import ServedModel, serving_device

        if self._add_key(key, info):
            return
        device = await asyncio.to_thread(serving_device, self._device_name)
        bytes_per_parameter = _HEADROOM * device.dtype.itemsize
        async with self._memory:
            reclaimable = sum(each.info.parameters for each in self._loaded) * device.dtype.itemsize
            hub.check_fits(info, bytes_per_parameter, device.free_bytes() + reclaimable, device.name)
        await asyncio.to_thread(hub.fetch_model, info)

        async with self._memory:
            if self._add_key(key, info):
                return
            while await asyncio.to_thread(device.free_bytes) < info.parameters * bytes_per_parameter:
                if not (unused := self._unused()):
                    message = f"Other work holds the memory that '{info.name}' needs. Try again later."
                    raise InferenceError(503, message, code="not_enough_memory")
                self._unload(unused[0])
            model = await asyncio.to_thread(ServedModel, info.folder, device)
            self._loaded.append(_Loaded(info, model, {key}))
            self.changed.set()

    def _add_key(self, key: _Key, info: hub.ModelInfo) -> bool:
        """Whether the model is loaded already, under another key."""
        for loaded in self._loaded:
            if loaded.info.folder == info.folder:
                loaded.keys.add(key)
                return True
        return False

    def _unused(self) -> list[_Loaded]:
        """The least recently used first."""
        return sorted((each for each in self._loaded if not each.users), key=lambda each: each.last_used)

    def _unload(self, loaded: _Loaded) -> None:
        self._loaded.remove(loaded)
        loaded.model.close()
        self.changed.set()
