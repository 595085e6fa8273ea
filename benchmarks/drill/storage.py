"""A relay in front of S3 that can act between a step's upload and its writer hearing that it arrived."""

import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from select import select
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import Self

_STEP_FILE = re.compile(rb"PUT /[^/ ]+/jobs/([^/ ]+)/step-(\d+)-attempt-(\d+)/([^? ]+)")


@dataclass(frozen=True)
class Upload:
    job_id: str
    step: int
    attempt: int
    name: str


class StorageRelay(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, s3_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.s3_port = s3_port
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.step_files: set[str] = set()  # the names that a step's files have
        self.traps: dict[str, Callable[[Upload], None]] = {}  # by job; the writer waits for them

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def stored(self, upload: Upload) -> None:
        self.step_files.add(upload.name)
        if trap := self.traps.get(upload.job_id):
            trap(upload)


class _Connection(BaseRequestHandler):
    server: StorageRelay

    def handle(self) -> None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.s3_port)) as s3:
            for end in (self.request, s3):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._relay(self.request, s3)

    def _relay(self, client: socket.socket, s3: socket.socket) -> None:
        upload = None
        while True:
            source = select([client, s3], [], [])[0][0]
            if not (data := source.recv(2**18)):
                return
            if source is client and (match := _STEP_FILE.match(data)):
                upload = Upload(match[1].decode(), int(match[2]), int(match[3]), match[4].decode())
            elif source is s3 and upload and b"HTTP/1.1 200" in data:
                self.server.stored(upload)
                upload = None
            (s3 if source is client else client).sendall(data)
