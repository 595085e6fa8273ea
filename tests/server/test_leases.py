"""Only one attempt can write to a job."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from rollcall.types.jobs import Hyperparameters
from rollcall_server.store import queue
from rollcall_server.store.attempts import JobAttempt
from rollcall_server.store.errors import LeaseLostError
from tests.support.api import running_api, wait_until
from tests.support.jobs import commit, rollout, start_training, stored_job_files


def everything_about(api, job):
    routes = ("", "/events", "/checkpoints", "/rollouts")
    replies = [api.http.get(f"/fine_tuning/jobs/{job.id}{route}").json() for route in routes]
    return replies, stored_job_files(api.store), api.store.blobs.children("files")


def assert_writes_nothing(api, job, attempt):
    before = everything_about(api, job)
    for write in (
        attempt.enqueue,
        attempt.succeed,
        lambda: attempt.fail("late", "Too late."),
        lambda: attempt.add_event("Too late."),
        lambda: attempt.add_rollouts([rollout(9)]),
        lambda: attempt.record_plan(Hyperparameters(batch_size=9), 9, None),
        lambda: commit(attempt, 9, valid_reward=1.0),
    ):
        with pytest.raises(LeaseLostError):
            write()
    assert everything_about(api, job) == before


def test_a_worker_that_wakes_after_being_replaced_can_write_nothing(tmp_path, new_backend):
    with running_api(tmp_path, lease_seconds=0.05, **new_backend()) as api:
        job = api.create_job()
        sleeper, old_lease = start_training(api.store)
        commit(sleeper, 1)
        lease = wait_until(lambda: queue.claim(api.store, "train"))

        assert_writes_nothing(api, job, sleeper)
        for call in (queue.renew, queue.release):
            with pytest.raises(LeaseLostError):
                call(api.store, old_lease)
        assert "A worker took over" in api.client.fine_tuning.jobs.list_events(job.id).data[0].message
        assert JobAttempt(api.store, job.id, lease.attempt).load().resume.step == 1


@pytest.mark.parametrize("actions", [["cancel"], ["pause"], ["pause", "resume"]])
def test_a_stopped_attempt_can_write_nothing(api, actions):
    job = api.create_job()
    attempt, _ = start_training(api.store)
    commit(attempt, 1)
    for action in actions:
        getattr(api.client.fine_tuning.jobs, action)(job.id)
    assert_writes_nothing(api, job, attempt)


@pytest.mark.parametrize("put", ["put_folder", "put_file"])
def test_a_cancel_between_the_files_and_the_row_wins(api, monkeypatch, put):
    job = api.create_job()
    attempt, _ = start_training(api.store)
    commit(attempt, 1)
    real_put = getattr(api.store.blobs, put)

    def cancel_then_put(*arguments):
        api.client.fine_tuning.jobs.cancel(job.id)
        return real_put(*arguments)

    monkeypatch.setattr(api.store.blobs, put, cancel_then_put)
    with pytest.raises(LeaseLostError):
        commit(attempt, 2, valid_reward=1.0) if put == "put_folder" else attempt.succeed()
    assert api.client.fine_tuning.jobs.retrieve(job.id).status == "cancelled"
    assert stored_job_files(api.store) == ["weights 1"]
    assert api.store.blobs.children("files") == [f"files/{job.training_file}"]


def test_racing_workers_claim_each_job_once(api):
    ids = [api.create_job().id for _ in range(4)]
    with ThreadPoolExecutor(8) as pool:
        leases = pool.map(lambda _: queue.claim(api.store, "validate"), range(16))
    assert sorted(lease.work_id for lease in leases if lease) == sorted(ids)


def test_a_crash_report_masks_a_bare_token_and_spares_other_numbers(api):
    headers = {"Authorization": "Bearer hunter2", "X-Version": "2"}
    job = api.create_job({"tools": [{"name": "a", "server_url": "https://a.example", "headers": headers}]})
    queue.release(api.store, queue.claim(api.store, "validate"), crash="line 120: bad token hunter2")
    event = api.client.fine_tuning.jobs.list_events(job.id).data[0]
    assert event.message.endswith("line 120: bad token **********")
