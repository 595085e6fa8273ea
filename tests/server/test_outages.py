"""A job's calls while the database or the storage is away."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Timer

import pytest
from sqlalchemy.exc import OperationalError

from rollcall_server.settings import Settings
from rollcall_server.store import Store, queue
from rollcall_server.store.errors import StorageUnavailableError, is_transient
from tests.support.api import running_api, wait_until
from tests.support.jobs import commit, rollout, start_training, stored_job_files
from tests.support.services import S3, Postgres

LOST = OperationalError("COMMIT", None, Exception("the connection is lost"))


@contextmanager
def next_commit_fails(store, *, after_taking_effect):
    write = store.write

    @contextmanager
    def failing():
        del store.write
        with write() as session:
            yield session
            if not after_taking_effect:
                session.flush()
                raise LOST
        raise LOST

    store.write = failing
    yield
    assert "write" not in vars(store)


def listed(api, job, route):
    return api.http.get(f"/fine_tuning/jobs/{job.id}/{route}?limit=100").json()["data"]


@pytest.mark.parametrize("took_effect", [False, True])
def test_a_commit_without_an_answer_counts_once(api, took_effect):
    job = api.create_job()
    attempt, _ = start_training(api.store)
    for call in (
        lambda: attempt.add_event("Once."),
        lambda: commit(attempt, 1, valid_reward=0.5),
        lambda: attempt.add_rollouts([rollout(2)]),
        attempt.succeed,
    ):
        with next_commit_fails(api.store, after_taking_effect=took_effect):
            call()

    messages = [event["message"] for event in listed(api, job, "events")]
    assert messages[1:4] == ["Step 1", "Once.", "A worker took the job."]
    assert [each["step"] for each in listed(api, job, "rollouts")] == [2, 1]
    assert len(listed(api, job, "checkpoints")) == 1
    assert "weights 1" in stored_job_files(api.store)
    [result] = api.client.fine_tuning.jobs.retrieve(job.id).result_files
    assert api.client.files.content(result).text.startswith("step,")


def test_a_step_that_got_through_keeps_its_files_when_patience_ends(tmp_path):
    with running_api(tmp_path, outage_grace_seconds=0) as api:
        api.create_job()
        attempt, _ = start_training(api.store)
        with next_commit_fails(api.store, after_taking_effect=True), pytest.raises(OperationalError):
            commit(attempt, 1)
        assert (attempt.load().resume.folder / "optimizer").read_text() == "optimizer 1"


def test_nothing_is_written_where_a_shared_folder_is_not_mounted(tmp_path):
    shared = tmp_path / "shared"
    with running_api(tmp_path / "data", storage_url=str(shared), outage_grace_seconds=0.2) as api:
        api.create_job()
        attempt, _ = start_training(api.store)
        shared.rename(tmp_path / "away")
        shared.mkdir()
        started = time.monotonic()
        with pytest.raises(StorageUnavailableError, match="mounted"):
            commit(attempt, 1)
        assert time.monotonic() - started >= 0.2
        assert api.http.post("/files", files={"file": b"{}"}, data={"purpose": "batch"}).status_code == 503
        assert list(shared.iterdir()) == []
        with pytest.raises(StorageUnavailableError):
            attempt.load()

        Timer(0.2, (tmp_path / "away").rename, [shared]).start()
        Store(api.settings, wait_seconds=60).close()


@pytest.mark.cluster
def test_a_job_outlasts_a_restart_of_postgresql(tmp_path, caplog):
    with (
        Postgres(tmp_path) as server,
        running_api(tmp_path / "data", database_url=server.new_database()) as api,
    ):
        job = api.create_job()
        attempt, lease = start_training(api.store)
        server.stop()
        with pytest.raises(OperationalError) as away:
            queue.renew(api.store, lease)
        assert is_transient(away.value)
        with pytest.raises(SystemExit, match=f"127.0.0.1:{server.port}.*ROLLCALL_DATABASE_URL") as refusal:
            Store(api.settings)
        assert server.password not in str(refusal.value)

        with ThreadPoolExecutor() as pool:
            step, opening = (
                pool.submit(commit, attempt, 1),
                pool.submit(Store, api.settings, wait_seconds=120),
            )
            wait_until(lambda: caplog.text.count("Waiting up to") == 2)
            server.start()
        step.result()
        opening.result().close()
        server.restart()  # the pooled connections are dead now
        assert [each["step"] for each in listed(api, job, "metrics")] == [1]


@pytest.mark.cluster
def test_a_job_outlasts_a_restart_of_s3(tmp_path, monkeypatch, caplog):
    with S3(tmp_path) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        with running_api(tmp_path / "data", storage_url=server.new_bucket()) as api:
            spare, _ = api.upload(), api.create_job()
            attempt, _ = start_training(api.store)
            server.stop()
            assert api.http.get(f"/files/{spare}/content").status_code == 503
            assert api.client.files.delete(spare).deleted
            with pytest.raises(SystemExit, match="Cannot use the storage"):
                Store(Settings(data_dir=tmp_path / "other", storage_url=api.settings.storage_url))

            with ThreadPoolExecutor() as pool:
                step, loading = pool.submit(commit, attempt, 1), pool.submit(attempt.load)
                wait_until(lambda: caplog.text.count("Waiting up to") == 2)
                server.start()
            step.result()
            assert "2 + 2" in loading.result().training_file.read_text()
            assert stored_job_files(api.store) == ["optimizer 1", "weights 1"]
