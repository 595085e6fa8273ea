"""Local files that survive a power cut, and a little room for when the disk is full."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rollcall_server.store.errors import DiskFullError, is_out_of_space

RESERVE_BYTES = 8 * 2**20  # twice what SQLite's log grows to before it starts over
_NEARLY_FULL_BYTES = 2**20


class Reserve:
    """A file that gives way when its disk fills, so that a failure or a deletion can still be recorded."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def keep(self) -> None:
        if not self._path.exists() and has_room(self._path.parent, 4 * RESERVE_BYTES):
            with suppress(OSError), self._path.open("xb") as file:
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file.fileno(), 0, RESERVE_BYTES)
                else:
                    file.write(os.urandom(RESERVE_BYTES))

    def give_way_if_full(self) -> None:
        if not has_room(self._path.parent, _NEARLY_FULL_BYTES):
            self.give_way()

    def give_way(self) -> None:
        self._path.unlink(missing_ok=True)


def has_room(folder: Path, size: int) -> bool:
    usage = shutil.disk_usage(folder)
    return usage.free >= size or usage.total == 0  # some network file systems report nothing


@contextmanager
def naming_full_disk(place: object, setting: str | None = None) -> Iterator[None]:
    try:
        yield
    except DiskFullError:
        raise
    except Exception as error:
        if is_out_of_space(error):
            raise DiskFullError(place, setting) from error
        raise


def write_file(path: Path, content: BinaryIO) -> int:
    """Returns the size in bytes, once they are on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file, 2**20)
        file.flush()
        os.fsync(file.fileno())
        return file.tell()


def publish(draft: Path, path: Path, root: Path) -> None:
    """Renames a file or folder, and puts every name on the disk, from those inside it up to the root."""
    for folder, _, _ in os.walk(draft):
        _sync_folder(folder)
    draft.rename(path)
    for parent in path.relative_to(root).parents:
        _sync_folder(root / parent)


def remove(path: Path) -> None:
    with suppress(FileNotFoundError):  # another process may be removing it too
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _sync_folder(folder: str | Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
