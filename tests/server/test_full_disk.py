"""On a small file system that is really full."""

import errno
import tempfile

import openai
import pytest

from rollcall_server.store import housekeeping, queue
from rollcall_server.store.errors import DiskFullError
from rollcall_worker.job.space import failing_on_full_disk, scratch_folder
from tests.support.api import running_api
from tests.support.disks import filled, small_disk
from tests.support.jobs import commit, rollout, start_training


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as folder:
        yield folder


def failure_of(api, job):
    error = api.client.fine_tuning.jobs.retrieve(job.id).error
    assert error.code == "disk_full"
    return error.message


@pytest.mark.parametrize("place", ["data", "temporary"])
def test_an_upload_is_refused_and_a_deletion_still_works(tmp_path, disk, monkeypatch, place):
    if place == "temporary":
        monkeypatch.setattr(tempfile, "tempdir", str(disk))
    with running_api(disk if place == "data" else tmp_path / "data") as api:
        kept, spare = api.upload(), api.upload()
        with filled(disk):
            with pytest.raises(openai.APIStatusError, match=f"{disk}.* is full") as refusal:
                api.client.files.create(file=bytes(3 * 2**20), purpose="fine-tune")
            assert (refusal.value.status_code, refusal.value.code) == (507, "disk_full")
            assert api.client.files.delete(spare).deleted
            assert api.store.blobs.children("files") == [f"files/{kept}"]
            assert "2 + 2" in api.client.files.content(kept).text
        api.upload()


@pytest.mark.parametrize("hit", ["storage", "database"])
def test_a_job_fails_clearly_and_its_last_step_is_still_there(disk, hit):
    with running_api(disk) as api:
        job = api.create_job()
        attempt, lease = start_training(api.store)
        commit(attempt, 1)
        with filled(disk):
            with failing_on_full_disk(attempt):
                if hit == "database":
                    attempt.add_rollouts([rollout(2, item={"text": "x" * 12 * 2**20})])
                commit(attempt, 2)
            queue.release(api.store, lease)
            assert f"{disk}/{'blobs' if hit == 'storage' else 'rollcall.db'} is full" in failure_of(api, job)
            assert "ROLLCALL_DATA_DIR" in failure_of(api, job)
            assert not (disk / "rollcall.reserve").exists()

        housekeeping.sweep(api.store)
        assert (disk / "rollcall.reserve").exists()
        [last] = api.client.fine_tuning.jobs.checkpoints.list(job.id)
        api.create_job(model=last.fine_tuned_model_checkpoint)
        assert (start_training(api.store)[0].load().parent_adapter / "weights").read_text() == "weights 1"


def test_a_server_starts_on_a_full_disk(disk):
    with running_api(disk) as api:
        file_id = api.upload()
    with filled(disk), running_api(disk) as api:
        assert api.client.files.delete(file_id).deleted


def test_each_library_that_cannot_save_a_state_is_understood(disk, monkeypatch):
    import torch
    from safetensors.torch import save_file

    monkeypatch.setattr(tempfile, "tempdir", str(disk))
    too_much = {"weights": torch.zeros(50 * 2**20, dtype=torch.uint8)}
    for save in (torch.save, save_file, lambda _, path: path.write_bytes(bytes(50 * 2**20))):
        with pytest.raises(DiskFullError, match=f"{disk} is full.*TMPDIR"), scratch_folder() as folder:
            save(too_much, folder / "state")
    with pytest.raises(OSError, match="another fault"), scratch_folder():
        raise OSError(errno.EIO, "another fault")


@pytest.mark.cluster
def test_a_job_whose_files_do_not_fit_the_cache_fails_clearly(disk, postgres, s3):
    with running_api(disk, database_url=postgres.new_database(), storage_url=s3.new_bucket()) as api:
        job = api.create_job()
        attempt, _ = start_training(api.store)
        with filled(disk), failing_on_full_disk(attempt):
            attempt.load()
        assert f"{disk}/cache is full" in failure_of(api, job)
        assert api.store.blobs.cache.blobs() == []
