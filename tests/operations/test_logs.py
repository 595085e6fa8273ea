import json
import os
import re
import socket
import sys
from subprocess import PIPE, Popen

import httpx
import pytest

from rollcall_server.probes import one_line
from rollcall_server.settings import Settings


def test_every_line_of_a_real_server_is_json_and_each_request_has_one(tmp_path):
    command = [sys.executable, "-m", "rollcall_server.cli", "serve", "--no-worker", "--port=0"]
    environment = os.environ | {"ROLLCALL_API_KEY": "sk-secret", "ROLLCALL_DATA_DIR": str(tmp_path)}
    with Popen(command, env=environment, stdout=PIPE, stderr=PIPE, text=True) as server:
        try:
            url = httpx.URL(re.search(r"http\S+", server.stdout.readline())[0])
            with httpx.Client(
                base_url=url, headers={"Authorization": "Bearer sk-secret"}, timeout=60
            ) as http:
                for probe in ("/health", "/ready", "/metrics"):
                    http.get(url.join(probe)).raise_for_status()
                job = http.get("/fine_tuning/jobs/ftjob-7/events?after=private")
                forged = http.get("/fine_tuning/jobs/a%0Ab")
                refused = http.get("/files", headers={"Authorization": "Bearer sk-wrong"})
            with socket.create_connection((url.host, url.port), timeout=60) as connection:
                connection.sendall(b"not HTTP\r\n\r\n")
                assert connection.recv(12) == b"HTTP/1.1 400"
        finally:
            server.terminate()
        log = server.stderr.read()

    lines = [json.loads(line) for line in log.splitlines()]
    requests = [line for line in lines if line["message"] == "Request"]
    assert [line["request_id"] for line in requests] == [
        reply.headers["x-request-id"] for reply in (job, forged, refused)
    ]
    assert [(line["method"], line["route"], line["status"], line.get("job_id")) for line in requests] == [
        ("GET", "/v1/fine_tuning/jobs/{job_id}/events", 404, "ftjob-7"),
        ("GET", "/v1/fine_tuning/jobs/{job_id}", 404, None),
        ("GET", "unmatched", 401, None),
    ]
    assert all(line["duration_ms"] > 0 for line in requests)
    assert any(line["logger"].startswith("uvicorn") and line["level"] == "warning" for line in lines)
    assert not re.search("sk-secret|sk-wrong|private", log)


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("postgresql://me:hunter2@db/x", "cannot use postgresql://me:hunter2@db/x"),
        ("postgresql://me:hunter%32@db/x", "the password hunter2 is wrong"),
        ("postgresql://me:my@hunter2@db/x", "failed to resolve host 'hunter2@db'"),
        ("postgresql://me@db/x?sslmode=require&password=hunter2", "bad option password=hunter2"),
    ],
)
def test_an_error_is_told_in_one_line_without_the_password(url, said):
    line = one_line(OSError(f"{said}\nand much more"), Settings(database_url=url))
    assert "hunter" not in line
    assert line.startswith(said[:10])
    assert "much more" not in line
