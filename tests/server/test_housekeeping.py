import io
import os
import time

import pytest

from rollcall_server.store import checkpoints, files, housekeeping, queue
from tests.support.api import running_api
from tests.support.jobs import commit, start_training, stored_job_files


def finished_job(api):
    job = api.create_job()
    attempt, lease = start_training(api.store)
    commit(attempt, 1)
    attempt.succeed()
    queue.release(api.store, lease)
    return api.client.fine_tuning.jobs.retrieve(job.id)


def test_what_kills_left_of_jobs_is_freed(api, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(checkpoints, "sweep", lambda *_: None)
        deleted = finished_job(api).fine_tuned_model
        for model in (deleted, f"{deleted}:ckpt-step-1"):
            api.client.models.delete(model)
        job = api.create_job()
        attempt, lease = start_training(api.store)
        commit(attempt, 2, valid_reward=0.5)
        commit(attempt, 3)
    for writer, name in ((lease.attempt - 1, "of a dead attempt"), (lease.attempt, "being written")):
        blob = f"jobs/{job.id}/step-4-attempt-{writer}.partial/optimizer"
        api.store.blobs.put_file(blob, io.BytesIO(name.encode()))
    assert len(stored_job_files(api.store)) == 8

    housekeeping.sweep(api.store)
    assert stored_job_files(api.store) == ["being written", "optimizer 3", "weights 2", "weights 3"]


def test_an_upload_without_a_row_is_freed_once_it_is_old(api, monkeypatch):
    kept = [f"files/{api.upload()}", "files/not-ours"]
    for blob in ("files/file-lost", "files/file-cut.partial", "files/not-ours"):
        api.store.blobs.put_file(blob, io.BytesIO(b"{}"))
    housekeeping.sweep(api.store)
    assert len(api.store.blobs.children("files")) == 4

    monkeypatch.setattr(files, "now", lambda: time.time() + 2 * files.UPLOAD_SECONDS)
    housekeeping.sweep(api.store)
    assert api.store.blobs.children("files") == kept


def test_a_sweep_visits_only_a_few_old_jobs_and_in_time_all(api, monkeypatch):
    old = {api.client.fine_tuning.jobs.cancel(api.create_job().id).id for _ in range(4)}
    visited = []
    monkeypatch.setattr(checkpoints, "sweep", lambda _, job_id: visited.append(job_id))
    monkeypatch.setattr(housekeeping, "SAMPLED_JOBS", 2)
    housekeeping.sweep(api.store)
    assert sorted(visited) == sorted(old)

    monkeypatch.setattr(housekeeping, "RECENT_SECONDS", -60)
    visited.clear()
    for sweeps in range(1, 41):
        housekeeping.sweep(api.store)
        assert len(visited) == 2 * sweeps
    assert set(visited) == old


@pytest.mark.cluster
def test_the_cache_keeps_what_a_job_reads_and_what_was_used_lately(tmp_path, s3):
    def cached_after_sweep(*, a_week_later):
        for path in (tmp_path / "cache").iterdir() if a_week_later else ():
            os.utime(path, (0, time.time() - 7 * 24 * 3600))
        housekeeping.sweep(api.store)
        return len(list((tmp_path / "cache").iterdir()))

    with running_api(tmp_path, storage_url=s3.new_bucket()) as api:
        job = api.create_job(model=finished_job(api).fine_tuned_model)
        attempt, _ = start_training(api.store)
        commit(attempt, 1)
        loaded = attempt.load()
        api.client.files.delete(job.training_file)
        (tmp_path / "cache" / "killed.partial").mkdir()
        assert cached_after_sweep(a_week_later=False) == 4
        assert cached_after_sweep(a_week_later=True) == 3
        assert all(
            path.exists() for path in (loaded.training_file, loaded.parent_adapter, loaded.resume.folder)
        )

        attempt.load()
        api.client.fine_tuning.jobs.cancel(job.id)
        assert cached_after_sweep(a_week_later=False) == 1
        assert loaded.parent_adapter.exists()
        assert cached_after_sweep(a_week_later=True) == 0
