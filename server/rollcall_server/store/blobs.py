"""Files and folders, named by relative paths. A blob appears whole or not at all, and never changes."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from fsspec.implementations.local import LocalFileSystem


class Blobs:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._fs = LocalFileSystem(auto_mkdir=True)

    def put_file(self, blob: str, content: BinaryIO) -> int:
        """Returns the size in bytes."""
        with self._staged(blob) as staged:
            return self._write(staged, content)

    def put_folder(self, blob: str, folder: Path) -> None:
        with self._staged(blob) as staged:
            self._fs.makedirs(self._path(staged))
            for source in folder.rglob("*"):
                if source.is_file():
                    with source.open("rb") as content:
                        self._write(f"{staged}/{source.relative_to(folder)}", content)

    def local_path(self, blob: str) -> Path:
        """Where this process can read the file or folder. Do not write there."""
        return self._root / blob

    def check(self) -> None:
        """Raises if the storage cannot be reached."""
        self._fs.info(str(self._root.parent))

    def children(self, folder: str) -> list[str]:
        try:
            return [f"{folder}/{Path(path).name}" for path in self._fs.ls(self._path(folder))]
        except FileNotFoundError:
            return []

    def delete(self, blob: str) -> None:
        with suppress(FileNotFoundError):  # another process may be deleting it too
            self._fs.rm(self._path(blob), recursive=True)

    @contextmanager
    def _staged(self, blob: str) -> Iterator[str]:
        staged = f"{blob}.partial"
        try:
            yield staged
            self._fs.mv(self._path(staged), self._path(blob))
        finally:
            self.delete(staged)

    def _write(self, blob: str, content: BinaryIO) -> int:
        with self._fs.open(self._path(blob), "wb") as target:
            shutil.copyfileobj(content, target)
            target.flush()
            os.fsync(target.fileno())  # a row is about to point here, and must not outlive it in a power cut
            return int(target.tell())

    def _path(self, blob: str) -> str:
        return str(self._root / blob)
