"""Local copies of remote blobs, shared by the processes that have one data folder."""

import fcntl
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rollcall_server.store import disk

_DRAFT_SECONDS = 3600  # a download that is older was killed


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, blob: str, download: Callable[[Path], None]) -> Path:
        """Counts as a use. Of several processes that download a blob at once, the first wins."""
        path, draft = self._path(blob), self._new_draft()
        with disk.naming_full_disk(self._folder, "ROLLCALL_DATA_DIR"):
            with self._locked(), suppress(FileNotFoundError):
                os.utime(path)
                return path
            try:
                download(draft)
                with self._locked():
                    if not path.exists():
                        disk.publish(draft, path, self._folder)
            finally:
                disk.remove(draft)
        return path

    def blobs(self) -> list[str]:
        return [path.name.replace("+", "/") for path in self._folder.glob("*") if path.suffix != ".partial"]

    def evict(self, blob: str, unused_seconds: float) -> None:
        """Removes the copy if it has not been used for that long. No reader ever finds half of it."""
        path, draft = self._path(blob), self._new_draft()
        with self._locked():
            if _is_older(path, unused_seconds):
                path.rename(draft)
        disk.remove(draft)

    def remove_old_drafts(self) -> None:
        for draft in self._folder.glob("*.partial"):
            if _is_older(draft, _DRAFT_SECONDS):
                disk.remove(draft)

    def _path(self, blob: str) -> Path:
        return self._folder / blob.replace("/", "+")

    def _new_draft(self) -> Path:
        return self._folder / f"{secrets.token_hex(8)}.partial"

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._folder.mkdir(exist_ok=True)
        with self._folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def _is_older(path: Path, seconds: float) -> bool:
    try:
        return time.time() - path.stat().st_mtime >= seconds
    except FileNotFoundError:
        return False
