"""A real vLLM on the CPU, started as an operator would start it. Its program is in `$TEST_VLLM`."""

import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from rollcall.processes import free_port, tethered

CPU_ENVIRONMENT = {
    "VLLM_TARGET_DEVICE": "cpu",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "OMP_NUM_THREADS": "1",
    "TORCHDYNAMO_DISABLE": "1",  # a compile cache from another CPU gives wrong log-probabilities
    "HF_HUB_OFFLINE": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
}
_FLAGS = (
    "--host 127.0.0.1 --dtype float32 --max-model-len 1024 --enforce-eager --generation-config vllm "
    "--enable-lora --max-lora-rank 16 --max-loras 4 --logprobs-mode processed_logprobs "
    "--disable-uvicorn-access-log"
)


def vllm_program():
    if program := os.environ.get("TEST_VLLM"):
        return program
    give_up = pytest.fail if os.environ.get("TEST_REQUIRE_SERVICES") == "1" else pytest.skip
    return give_up("TEST_VLLM does not name a vLLM program. `make test-vllm` builds one.")


class Vllm:
    """Ready on entering. After `kill`, `start` brings it back at the same address, with no adapters."""

    def __init__(self, model_folder, work_folder, *flags):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.log = Path(work_folder) / "vllm.log"
        self.process = None
        self._command = [
            vllm_program(),
            "serve",
            str(model_folder),
            f"--port={port}",
            *_FLAGS.split(),
            *flags,
        ]
        self._running = ExitStack()

    def __enter__(self):
        self.start()
        try:
            self.wait_ready()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """Returns at once."""
        self.log.parent.mkdir(parents=True, exist_ok=True)
        environment = os.environ | CPU_ENVIRONMENT | {"VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1"}
        environment["VLLM_LOGGING_STREAM"] = "ext://sys.stderr"
        with self.log.open("ab") as log:
            child = tethered(self._command, environment, stderr=log.fileno())
            self.process = self._running.enter_context(child)

    def kill(self):
        """SIGKILL, for all its processes."""
        if self.process:
            self.process.kill()
        self._running.close()

    def wait_ready(self, seconds=1200):
        deadline = time.monotonic() + seconds
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if httpx.get(f"{self.url}/health", trust_env=False).is_success:
                    return
            time.sleep(0.5)
        raise RuntimeError(f"vLLM did not start:\n{self.log.read_text()[-4000:]}")

    def adapters(self):
        models = httpx.get(f"{self.url}/v1/models", trust_env=False, timeout=60).json()["data"]
        return [model["id"] for model in models if model["parent"]]
