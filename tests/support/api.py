"""The real API on a loopback socket, with a file database and a stock `openai` client. No worker runs."""

import json
import socket
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass

import httpx
import openai
import uvicorn

from rollcall_server.api.app import create_app
from rollcall_server.settings import Settings
from rollcall_server.store import Store, projects

API_KEY = "sk-test"
BASE_MODEL = "acme/tiny-model"
ROW = {"messages": [{"role": "user", "content": "2 + 2?"}], "answer": "4"}
GRADER = {
    "type": "string_check",
    "input": "{{sample.output_text}}",
    "reference": "{{item.answer}}",
    "operation": "eq",
}


@dataclass
class Api:
    store: Store
    project_id: str
    url: str  # without /v1
    client: openai.OpenAI
    http: httpx.Client  # has the key, and /v1 as its base

    @property
    def settings(self):
        return self.store.settings

    @property
    def strict_client(self):
        return self.client.with_options(_extra_kwargs={"_strict_response_validation": True})

    def upload(self, rows=(ROW,), purpose="fine-tune"):
        content = "".join(json.dumps(row) + "\n" for row in rows).encode()
        return self.client.files.create(file=("rows.jsonl", content), purpose=purpose).id

    def create_job(self, reinforcement=None, **fields):
        method = {"type": "reinforcement", "reinforcement": {"grader": GRADER, **(reinforcement or {})}}
        if "training_file" not in fields:
            fields["training_file"] = self.upload()
        return self.client.fine_tuning.jobs.create(**{"model": BASE_MODEL, "method": method, **fields})


@contextmanager
def running_api(data_dir, **settings):
    with (
        closing(Store(Settings(data_dir=data_dir, **settings))) as store,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        project_id = projects.set_first_key(store, API_KEY)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = uvicorn.Server(
            uvicorn.Config(create_app(store), log_config=None, timeout_graceful_shutdown=5)
        )
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            wait_until(lambda: server.started)
            headers = {"Authorization": f"Bearer {API_KEY}"}
            with (
                openai.OpenAI(base_url=f"{url}/v1", api_key=API_KEY, max_retries=0) as client,
                httpx.Client(base_url=f"{url}/v1", headers=headers, timeout=120) as http,
            ):
                yield Api(store, project_id, url, client, http)
        finally:
            server.should_exit = True
            thread.join()


def wait_until(condition, timeout=180):
    """Returns the first true value of `condition()`. Beside other tests, a job's process gets little time."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value
