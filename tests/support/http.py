"""A real HTTP server on loopback that stands in for a user's tool or grader."""

import json
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    """`body` is sent as it is if it is bytes, and as JSON otherwise. `stream` is sent piece by piece."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    stream: Iterable[bytes] | None = None


HANG_UP = object()


class MockServer(ThreadingHTTPServer):
    """Records each POST in `requests`, and answers with `handler(request)`, in a thread of its own.

    The handler returns a `Response`, `HANG_UP`, or just the body of a 200:

        with MockServer(lambda request: {"output": request.json["name"]}) as server:
            httpx.post(server.url, json={"name": "x"})
    """

    request_queue_size = 1024

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.handler = handler
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def in_turn(*replies):
    """A handler that gives these replies in order, and then repeats the last."""
    remaining = iter(replies)
    return lambda request: next(remaining, replies[-1])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = Received(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        reply = self.server.handler(request)
        if reply is not HANG_UP:
            with suppress(ConnectionError):  # the client may have given up
                self._send(reply if isinstance(reply, Response) else Response(reply))

    def _send(self, reply):
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        length = {} if reply.stream else {"Content-Length": str(len(body))}
        for name, value in {"Content-Type": "application/json", **length, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in reply.stream or [body]:
            self.wfile.write(piece)

    def log_message(self, *_):
        pass
