"""Blobs in a folder, which machines may share. Each is written under another name, and then renamed."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from fsspec.implementations.local import LocalFileSystem

from rollcall_server.store import disk
from rollcall_server.store.blobs import Blobs
from rollcall_server.store.errors import DiskFullError, StorageUnavailableError

# What a network file system says while its server is away.
_AWAY = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.ENOTCONN, errno.EHOSTDOWN, errno.EHOSTUNREACH)


class FolderBlobs(Blobs):
    def __init__(self, folder: Path, setting: str) -> None:
        super().__init__(LocalFileSystem(), str(folder))
        self.name = str(folder)
        self.advice = f"Check {setting}, and that the folder is mounted and this user may write to it."
        self._folder = folder
        self._setting = setting

    def local_path(self, blob: str) -> Path:
        self.check()
        return self._folder / blob

    def delete(self, blob: str) -> None:
        with self._translated():
            disk.remove(self._folder / blob)

    def _put_file(self, blob: str, content: BinaryIO) -> int:
        with self._draft(blob) as draft:
            return disk.write_file(draft, content)

    def _put_folder(self, blob: str, files: dict[str, Path]) -> None:
        self.delete(blob)  # an earlier try may have got as far as the rename
        with self._draft(blob) as draft:
            draft.mkdir(parents=True, exist_ok=True)
            for name, source in files.items():
                with source.open("rb") as content:
                    disk.write_file(draft / name, content)

    def _written_at(self, entry: dict[str, Any]) -> float:
        return float(entry["mtime"])

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            with disk.naming_full_disk(self._folder, self._setting):
                yield
        except OSError as error:
            if error.errno in _AWAY:
                raise StorageUnavailableError(str(error)) from error
            raise

    @contextmanager
    def _draft(self, blob: str) -> Iterator[Path]:
        draft = self._folder / f"{blob}.partial"
        try:
            yield draft
            if not disk.has_room(draft, disk.RESERVE_BYTES):  # the last of a disk is for the database
                raise DiskFullError(self._folder, self._setting)
            disk.publish(draft, self._folder / blob, self._folder)
        finally:
            disk.remove(draft)
