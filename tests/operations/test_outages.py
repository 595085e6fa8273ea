"""What the API says while a service is away."""

import threading

import httpx
import openai
import pytest
from sqlalchemy.exc import OperationalError

from rollcall_server.api import monitor
from rollcall_server.store import Store, jobs
from tests.operations.test_metrics import scrape
from tests.support.api import running_api, wait_until
from tests.support.services import S3, Postgres, Redis


def readiness(api):
    reply = httpx.get(f"{api.url}/ready", timeout=60)
    return reply.status_code, reply.json()["parts"]


def test_a_write_that_may_have_landed_is_not_repeated(api, monkeypatch):
    calls = []

    def lose_the_connection(*arguments):
        calls.append(arguments)
        error = OperationalError("COMMIT", None, ConnectionResetError("server closed the connection"))
        error.connection_invalidated = True
        raise error

    monkeypatch.setattr(jobs, "cancel", lose_the_connection)
    with pytest.raises(openai.InternalServerError, match="took effect") as failure:
        api.client.with_options(max_retries=2).fine_tuning.jobs.cancel("ftjob-0")
    assert (failure.value.status_code, failure.value.code, len(calls)) == (503, "service_unavailable", 1)


def test_a_database_that_hangs_is_asked_once_and_not_waited_for(tmp_path, monkeypatch):
    calls, answer = [], threading.Event()
    monkeypatch.setattr(Store, "check", lambda store: calls.append(store) or answer.wait(120))
    with running_api(tmp_path) as api:
        with monkeypatch.context() as impatient:
            impatient.setattr(monitor, "DEADLINE_SECONDS", 0.1)
            for _ in range(3):
                status, parts = readiness(api)
                assert (status, parts["database"]) == (503, "unavailable")
        assert len(calls) == 1
        answer.set()
        assert readiness(api) == (200, {"database": "ok", "storage": "ok"})


@pytest.mark.cluster
def test_without_postgresql_the_api_says_so_and_then_recovers(tmp_path, caplog):
    with (
        Postgres(tmp_path) as postgres,
        running_api(tmp_path / "data", database_url=postgres.new_database()) as api,
    ):
        assert scrape(api)["database_up",] == 1
        postgres.stop()

        assert readiness(api) == (503, {"database": "unavailable", "storage": "ok"})
        assert httpx.get(f"{api.url}/health").status_code == 200
        found = scrape(api)
        assert found["database_up",] == 0
        assert ("jobs", "queued") not in found
        assert found["http_requests_total", "GET", "/ready", "503"] == 1
        with pytest.raises(httpx.HTTPStatusError, match="503"):
            scrape(api, "sk-unknown")
        # Neither got past the key check, so both are safe to repeat.
        for reply in (api.http.get("/files"), api.http.post("/fine_tuning/jobs/ftjob-0/cancel")):
            assert (reply.status_code, reply.json()["error"]["code"]) == (503, "service_unavailable")
            assert (reply.headers["x-should-retry"], reply.headers["retry-after"]) == ("true", "5")
        assert "Connection refused" in caplog.text
        assert "Traceback" not in caplog.text
        assert postgres.password not in caplog.text

        postgres.start()
        assert readiness(api)[0] == 200
        assert api.client.files.list().data == []


@pytest.mark.cluster
def test_redis_is_reported_but_storage_decides(tmp_path, monkeypatch):
    with Redis(tmp_path) as redis, S3(tmp_path) as s3:
        for name, value in s3.environment.items():
            monkeypatch.setenv(name, value)
        with running_api(tmp_path / "data", redis_url=redis.url, storage_url=s3.new_bucket()) as api:
            wait_until(lambda: readiness(api) == (200, {"database": "ok", "storage": "ok", "redis": "ok"}))
            redis.stop()
            assert readiness(api) == (200, {"database": "ok", "storage": "ok", "redis": "unavailable"})
            s3.stop()
            assert readiness(api) == (
                503,
                {"database": "ok", "storage": "unavailable", "redis": "unavailable"},
            )
            with pytest.raises(openai.InternalServerError) as failure:
                api.upload()
            assert failure.value.status_code == 503
