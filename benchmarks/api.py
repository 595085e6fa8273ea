"""How soon `rollcall serve` answers, and the API process's memory: `python benchmarks/api.py [starts]`."""

import os
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory

import httpx
import psutil

from rollcall.processes import free_port, tethered

API_KEY = "sk-benchmark"


@contextmanager
def started_server(data_dir: str) -> Iterator[tuple[httpx.Client, psutil.Process, float]]:
    """A client, the API's process, and the seconds from the command to its first answer."""
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "rollcall_server.cli",
        "serve",
        f"--port={port}",
        f"--data-dir={data_dir}",
    ]
    headers = {"Authorization": f"Bearer {API_KEY}"}
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60) as client:
        start = time.perf_counter()
        with tethered(command, os.environ | {"ROLLCALL_API_KEY": API_KEY}, grace_seconds=15) as server:
            while server.poll() is None:
                with suppress(httpx.ConnectError):
                    client.get("/v1/fine_tuning/jobs").raise_for_status()
                    yield client, psutil.Process(server.pid), time.perf_counter() - start
                    return
                time.sleep(0.05)
    raise SystemExit("The server did not start.")


def main(starts: int) -> None:
    seconds: dict[str, list[float]] = {"first start": [], "later start": []}
    megabytes = []
    for _ in range(starts):
        with TemporaryDirectory() as data_dir:
            for measured in seconds.values():
                with started_server(data_dir) as (_, process, elapsed):
                    measured.append(elapsed)
                    megabytes.append(process.memory_info().rss / 1e6)
    for name, measured in seconds.items():
        print(
            f"{name}: median {statistics.median(measured):.2f} s, slowest {max(measured):.2f} s of {starts}"
        )
    print(f"resident memory: at most {max(megabytes):.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
