import time

import openai
import pytest

from rollcall_server.store import files
from tests.support.api import running_api, wait_until
from tests.support.jobs import start_training


def test_a_file_comes_back_byte_for_byte_until_it_is_deleted(api):
    client, content = api.strict_client, bytes(range(256)) * 10_000
    file = client.files.create(file=("tâches.jsonl", content), purpose="fine-tune")
    assert (file.filename, file.bytes, file.status) == ("tâches.jsonl", len(content), "processed")
    assert client.files.wait_for_processing(file.id) == file
    assert client.files.content(file.id).content == content

    assert client.files.delete(file.id).deleted
    assert api.store.blobs.children("files") == []
    for call in (client.files.retrieve, client.files.content, client.files.delete):
        with pytest.raises(openai.NotFoundError):
            call(file.id)


def test_lists_are_ordered_filtered_and_survive_deleting_the_cursor(api):
    client = api.strict_client
    ids = [api.upload(purpose=purpose) for purpose in ("fine-tune", "batch", "fine-tune", "fine-tune")]
    assert [file.id for file in client.files.list(limit=3, order="asc")] == ids
    assert [file.id for file in client.files.list(purpose="batch")] == [ids[1]]
    assert [client.files.delete(file.id).id for file in client.files.list(limit=1)] == ids[::-1]
    assert client.files.list().data == []


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"purpose": "fine-tune-results"}, "purpose"),
        ({"expires_after": {"anchor": "created_at", "seconds": 5}}, "expires_after[seconds]"),
        ({"expires_after": {"anchor": "created_at"}}, "expires_after[seconds]"),
        ({"expires_after": {"anchor": "now", "seconds": 3600}}, "expires_after[anchor]"),
        ({"extra_body": {"colour": "red"}}, "colour"),
    ],
)
def test_a_bad_upload_names_the_field(shared_api, fields, param):
    with pytest.raises(openai.BadRequestError) as refusal:
        shared_api.client.files.create(**{"file": b"{}", "purpose": "fine-tune", **fields})
    assert refusal.value.param == param


def test_an_upload_over_the_limit_leaves_nothing(tmp_path, new_backend):
    with running_api(tmp_path, max_upload_bytes=100_000, **new_backend()) as api:
        kept = api.client.files.create(file=b"x" * 100_000, purpose="fine-tune")
        with pytest.raises(openai.APIStatusError, match="100,000 bytes") as refusal:
            api.client.files.create(file=b"x" * 5_000_000, purpose="fine-tune")
        assert refusal.value.status_code == 413
        assert api.store.blobs.children("files") == [f"files/{kept.id}"]


def test_an_expired_file_vanishes_and_frees_its_space(tmp_path, new_backend, monkeypatch):
    with running_api(tmp_path, sweep_seconds=0.05, **new_backend()) as api:
        lasting = api.upload()
        file = api.client.files.create(
            file=b"{}", purpose="fine-tune", expires_after={"anchor": "created_at", "seconds": 3600}
        )
        assert file.expires_at == file.created_at + 3600
        assert len(api.client.files.list().data) == 2

        monkeypatch.setattr(files, "now", lambda: int(time.time()) + 3600)
        assert [file.id for file in api.client.files.list()] == [lasting]
        wait_until(lambda: api.store.blobs.children("files") == [f"files/{lasting}"])


def test_a_deleted_file_is_kept_for_the_job_that_needs_it(api):
    job = api.create_job(validation_file=api.upload([{"held": "out"}]))
    api.client.files.delete(job.training_file)
    api.client.files.delete(job.validation_file)

    loaded = start_training(api.store)[0].load()
    assert "2 + 2" in loaded.training_file.read_text()
    assert "held" in loaded.validation_file.read_text()
    api.client.fine_tuning.jobs.cancel(job.id)
    assert api.store.blobs.children("files") == []
