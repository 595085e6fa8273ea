"""The folder from which vLLM reads adapters. Each process has a shelf in it, which a lock marks as alive."""

import asyncio
import fcntl
import logging
import secrets
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import IO

from rollcall_server.settings import Settings
from rollcall_worker.sampling.protocol import Adapter
from rollcall_worker.vllm.client import Server, Unreachable, misconfigured, named_servers

logger = logging.getLogger(__name__)

# vLLM takes a moment to drop a request whose caller has left, and dies if it misses that adapter's files.
SETTLING_SECONDS = 3.0

_PREFIX = "rollcall-"
_LOCK = "owner.lock"


class Shelf:
    """vLLM's prefix cache goes by an adapter's name and path, so neither is ever used twice."""

    def __init__(self, root: Path, label: str) -> None:
        self.adapters: set[Adapter] = set()
        self._serials = count()
        try:
            with suppress(FileExistsError):
                root.mkdir(parents=True)
                root.chmod(0o755)
            lock = None
            while lock is None:  # `reap` may take a new folder before its maker does
                self._folder = root / f"{_PREFIX}{label}-{secrets.token_hex(6)}"
                self._folder.mkdir()
                lock = _take(self._folder)
        except (PermissionError, NotADirectoryError) as error:
            raise misconfigured(f"ROLLCALL_ADAPTER_DIR cannot be written to: {error}") from error
        self._lock = lock
        self._folder.chmod(0o755)

    def add(self, write: Callable[[Path], object]) -> Adapter:
        """`write` makes a peft folder at the path that it is given. vLLM sees it whole or not at all."""
        name = f"{self._folder.name}-{next(self._serials)}"
        partial = self._folder / f"{name}.partial"
        try:
            write(partial)
            for path in [partial, *partial.rglob("*")]:  # vLLM may run as another user
                path.chmod(0o755 if path.is_dir() else 0o644)
            adapter = Adapter(name, partial.rename(self._folder / name))
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        self.adapters.add(adapter)
        return adapter

    def remove(self, adapter: Adapter) -> None:
        self.adapters.discard(adapter)
        shutil.rmtree(self._folder / adapter.name, ignore_errors=True)

    def close(self) -> None:
        """What is still on it is left to `reap`."""
        with self._lock:
            if not self.adapters:
                shutil.rmtree(self._folder, ignore_errors=True)


def reap(settings: Settings) -> None:
    """Unloads and deletes the adapters of dead processes. Blocks, and keeps them if a server hangs."""
    with ExitStack() as locks:
        abandoned = []
        for folder in settings.adapter_root.glob(f"{_PREFIX}*/"):
            with suppress(PermissionError):  # another user's
                if lock := _take(folder):
                    locks.enter_context(lock)
                    abandoned.append(folder)
        if not abandoned:
            return
        for server in named_servers(settings):
            asyncio.run(_unload(server, tuple(f"{folder.name}-" for folder in abandoned)))
        if settings.vllm_url:
            time.sleep(SETTLING_SECONDS)
        for folder in abandoned:
            shutil.rmtree(folder, ignore_errors=True)
            logger.info("Deleted the adapters that a dead process left in %s", folder)


async def _unload(server: Server, prefixes: tuple[str, ...]) -> None:
    with suppress(Unreachable):  # it comes back without adapters
        for card in await server.cards():
            if card.name.startswith(prefixes):
                await server.unload_adapter(card.name)


def _take(folder: Path) -> IO[str] | None:
    """The shelf's lock, unless another process holds it or has deleted the shelf."""
    with ExitStack() as closing, suppress(BlockingIOError, FileNotFoundError):
        lock = closing.enter_context((folder / _LOCK).open("a"))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        (folder / _LOCK).stat()
        closing.pop_all()
        return lock
    return None
