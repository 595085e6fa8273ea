"""Speaks vLLM's protocol with no model behind it, for failures that the real one cannot show on request.

As a program, it stands in for `vllm serve`.
"""

import json
import os
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TOKEN = 70  # all that it ever samples


class FakeVllm(ThreadingHTTPServer):
    request_queue_size = 4096

    def __init__(self, model, port=0, key=None):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.model, self.key = model, key
        self.adapters = {}
        self.calls = []  # (path, body)
        self.refusals = {}  # by path: (status, message)
        self.logprob = 0.0
        self.most_tokens = 10**6
        self.is_down = False
        self.before_token = lambda body, index: None  # may block, or raise ConnectionError to hang up

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def completions(self):
        """Without the checks, which ask for one token."""
        return [body for path, body in self.calls if path == "/v1/completions" and body["max_tokens"] > 1]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.do_POST()

    def do_POST(self):
        fake = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        if fake.is_down:
            return
        fake.calls.append((self.path, body))
        with suppress(ConnectionError):
            is_guarded = fake.key and self.path != "/health"
            if is_guarded and self.headers["Authorization"] != f"Bearer {fake.key}":
                self._refuse(401, "Unauthorized")
            elif self.path in fake.refusals:
                self._refuse(*fake.refusals[self.path])
            elif self.path == "/v1/completions":
                self._complete(fake, body)
            else:
                self._manage(fake, body)

    def _manage(self, fake, body):
        if self.path == "/v1/load_lora_adapter":
            fake.adapters[body["lora_name"]] = Path(body["lora_path"])
        elif self.path == "/v1/unload_lora_adapter" and (
            folder := fake.adapters.pop(body["lora_name"], None)
        ):
            body["had_files"] = folder.exists()
        cards = [{"id": fake.model, "max_model_len": 1024}, *({"id": name} for name in list(fake.adapters))]
        self._send(200, json.dumps({"data": cards}))

    def _complete(self, fake, body):
        if body["model"] not in (fake.model, *fake.adapters):
            self._refuse(404, "No such model")
            return
        self._send(200, "")
        count = min(body["max_tokens"], fake.most_tokens)
        for index in range(count):
            if body["max_tokens"] > 1:
                fake.before_token(body, index)
            logprobs = {
                "token_logprobs": [fake.logprob],
                "top_logprobs": [{f"token_id:{TOKEN}": fake.logprob}],
            }
            reason = "length" if index == count - 1 else None
            choice = {"token_ids": [TOKEN], "logprobs": logprobs, "finish_reason": reason}
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def _refuse(self, status, message):
        self._send(status, json.dumps({"error": {"message": message}}))

    def _send(self, status, text):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


PROGRAM = [sys.executable, "-IS", __file__]  # or http.py here would hide the standard one

if __name__ == "__main__":
    flags = dict(word.partition("=")[::2] for word in sys.argv[1:])
    if "--fail" in flags:
        sys.exit("ValueError: the weights do not fit")
    FakeVllm(flags["--served-model-name"], int(flags["--port"]), os.environ["VLLM_API_KEY"]).serve_forever()
