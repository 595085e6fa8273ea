"""A job from its creation to its end, with the test in the worker's place."""

import csv
import math

import openai
import pytest

from rollcall.types.jobs import Hyperparameters
from rollcall_server.store import checkpoints, queue
from tests.support.jobs import claim_training, commit, judged_by, rollout, start_training, stored_job_files


def checkpoint_steps(api, job):
    return [each.step_number for each in api.strict_client.fine_tuning.jobs.checkpoints.list(job.id, limit=2)]


def test_a_job_that_succeeds(api):
    jobs = api.strict_client.fine_tuning.jobs
    job = api.create_job(suffix="sums")
    attempt, _ = start_training(api.store)
    attempt.record_plan(Hyperparameters(batch_size=2, group_size=4, compute_multiplier=0.5), 2, "abc123")
    commit(attempt, 0, valid_reward=0.25)
    graders = [{"name": "judge", "type": "score_model", "train_reward_mean": 0.5}]
    commit(attempt, 1, train_mean_reward=0.5, scores={"graders": graders}, timing={"step": {"sampling": 8.1}})

    running = jobs.retrieve(job.id)
    assert (running.status, running.trained_tokens, running.estimated_finish) == (
        "running",
        100,
        2_000_000_000,
    )
    assert running.hyperparameters.batch_size == running.method.reinforcement.hyperparameters.batch_size == 2

    commit(attempt, 2, train_mean_reward=0.75, tools=[{"name": "add", "train_error_count": 0}])
    attempt.succeed()
    done = jobs.retrieve(job.id)
    assert (done.status, done.estimated_finish) == ("succeeded", None)
    assert done.finished_at >= done.created_at
    assert done.fine_tuned_model == f"ft:acme/tiny-model:rollcall:sums:{job.id.removeprefix('ftjob-')}"
    [final] = jobs.checkpoints.list(job.id)
    assert final.fine_tuned_model_checkpoint == f"{done.fine_tuned_model}:ckpt-step-2"
    assert (final.metrics.step, final.metrics.train_mean_reward) == (2, 0.75)
    assert stored_job_files(api.store) == ["weights 2"]

    events = list(jobs.list_events(job.id, limit=2))
    assert [event.data["step"] for event in events if event.type == "metrics"] == [2, 1, 0]
    assert done.fine_tuned_model in events[0].message

    assert api.strict_client.files.retrieve(done.result_files[0]).purpose == "fine-tune-results"
    rows = list(csv.DictReader(api.client.files.content(done.result_files[0]).text.splitlines()))
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    assert columns["step"] == ["0", "1", "2"]
    assert columns["full_valid_mean_reward"] == ["0.25", "", ""]
    assert columns["sampling_duration"] == ["", "8.1", ""]
    assert columns["scores/graders/score_model/judge/train_reward_mean"] == ["", "0.5", ""]
    assert columns["tools/add/train_error_count"] == ["", "", "0"]


def test_metrics_and_rollouts_are_paged_and_filtered(api):
    job = api.create_job()
    attempt, _ = start_training(api.store)
    for step in range(3):
        left_out = rollout(step, "valid", reward=None, error="The grader is down.")
        commit(attempt, step, rollouts=[rollout(step), left_out], train_mean_reward=step / 4)

    def listed(route, **params):
        page = api.http.get(f"/fine_tuning/jobs/{job.id}/{route}", params=params | {"limit": 2}).json()
        return page["data"] + (
            listed(route, **params | {"after": page["last_id"]}) if page["has_more"] else []
        )

    assert [(each["step"], each["train_mean_reward"]) for each in listed("metrics")] == [
        (0, 0),
        (1, 0.25),
        (2, 0.5),
    ]
    assert [each["step"] for each in listed("rollouts")] == [2, 2, 1, 1, 0, 0]
    assert [each["reward"] for each in listed("rollouts", split="valid")] == [None] * 3
    [only] = listed("rollouts", step=0, split="train")
    assert only.items() >= rollout(0).model_dump().items()


def test_a_failed_job_keeps_its_checkpoints_and_last_rollouts_whatever_their_text(api):
    job = api.create_job()
    attempt, _ = start_training(api.store)
    commit(attempt, 1, valid_reward=0.5)
    commit(attempt, 2)
    attempt.add_rollouts([rollout(3, item={"text": "a\ud800\x00b", "big": 10**30, "nan": math.nan})])
    attempt.fail("no_signal", "Too hard \ud800", "training_file")

    failed = api.strict_client.fine_tuning.jobs.retrieve(job.id)
    assert (failed.status, failed.fine_tuned_model, failed.result_files) == ("failed", None, [])
    assert failed.error.to_dict() == {"code": "no_signal", "message": "Too hard ?", "param": "training_file"}
    event = api.client.fine_tuning.jobs.list_events(job.id).data[0]
    last, _ = api.client.fine_tuning.jobs.checkpoints.list(job.id)
    assert (event.level, last.step_number) == ("error", 2)
    assert event.message.endswith(last.fine_tuned_model_checkpoint)
    [kept] = api.http.get(f"/fine_tuning/jobs/{job.id}/rollouts?step=3").json()["data"]
    assert kept["item"] == {"text": "a?\x00b", "big": 10**30, "nan": None}
    assert stored_job_files(api.store) == ["weights 1", "weights 2"]


def test_a_new_job_can_go_on_from_a_cancelled_one(api):
    job = api.create_job()
    attempt, _ = start_training(api.store)
    for step in range(1, 4):
        commit(attempt, step, valid_reward=1.0)
    commit(attempt, 4)
    api.client.fine_tuning.jobs.cancel(job.id)
    assert checkpoint_steps(api, job) == [4, 3, 2, 1]

    api.create_job(model=api.client.fine_tuning.jobs.list_events(job.id).data[0].message.split()[-1])
    assert (start_training(api.store)[0].load().parent_adapter / "weights").read_text() == "weights 4"


def test_a_checkpoint_is_not_pruned_while_it_judges(api):
    job = api.create_job()
    attempt, _ = start_training(api.store)
    commit(attempt, 1, valid_reward=0.0)
    [first] = api.client.fine_tuning.jobs.checkpoints.list(job.id)
    judged = api.create_job(judged_by(first.fine_tuned_model_checkpoint))
    for step in range(2, 5):
        commit(attempt, step, valid_reward=0.5)
    assert checkpoint_steps(api, job) == [4, 3, 2, 1]
    api.client.fine_tuning.jobs.cancel(judged.id)
    commit(attempt, 5, valid_reward=0.5)
    assert checkpoint_steps(api, job) == [5, 4, 3]


def test_a_committed_step_clears_the_count_of_crashes(api):
    api.create_job()
    queue.release(api.store, start_training(api.store)[1], crash="It raised.")
    attempt, _ = claim_training(api.store)
    assert attempt.load().crashes == 1
    commit(attempt, 1)
    assert attempt.load().crashes == 0


def test_the_best_three_the_paused_and_the_final_checkpoints_are_kept(api):
    job = api.create_job()
    attempt, lease = start_training(api.store)
    commit(attempt, 1, valid_reward=0.0)
    api.client.fine_tuning.jobs.pause(job.id)
    api.client.fine_tuning.jobs.resume(job.id)
    queue.release(api.store, lease)

    attempt, _ = claim_training(api.store)
    for step, reward in enumerate([0.5, 0.9, 0.5, 0.5, 0.2, 0.1], start=2):
        commit(attempt, step, valid_reward=reward)
    assert checkpoint_steps(api, job) == [5, 4, 3, 1]
    attempt.succeed()
    assert checkpoint_steps(api, job) == [7, 5, 4, 3, 1]
    assert stored_job_files(api.store) == [f"weights {step}" for step in (1, 3, 4, 5, 7)]


def test_a_resumed_job_goes_on_from_its_last_step_with_its_plan(api):
    jobs = api.client.fine_tuning.jobs
    job = api.create_job()
    attempt, lease = start_training(api.store)
    attempt.record_plan(Hyperparameters(batch_size=2), 9, "abc123")
    commit(attempt, 1)
    commit(attempt, 2)
    assert jobs.pause(job.id).status == "paused"
    assert checkpoint_steps(api, job) == [2]
    assert jobs.resume(job.id).status == "queued"
    assert queue.claim(api.store, "train") is None, "the old process may still be running"
    queue.release(api.store, lease)
    jobs.pause(job.id)
    assert queue.claim(api.store, "train") is None
    jobs.resume(job.id)
    assert checkpoint_steps(api, job) == [2]

    loaded = claim_training(api.store)[0].load()
    assert (loaded.resume.step, loaded.resume.trained_tokens, loaded.base_revision) == (2, 200, "abc123")
    assert (loaded.resume.folder / "optimizer").read_text() == "optimizer 2"
    assert (loaded.method.hyperparameters.batch_size, loaded.resolved_hyperparameters.batch_size) == (
        "auto",
        2,
    )
    assert stored_job_files(api.store) == ["optimizer 2", "weights 2"]


def test_a_pause_before_any_training_makes_no_checkpoint(api):
    job = api.create_job()
    commit(start_training(api.store)[0], 0, valid_reward=0.5)
    api.client.fine_tuning.jobs.pause(job.id)
    assert checkpoint_steps(api, job) == []
    assert api.client.fine_tuning.jobs.cancel(job.id).status == "cancelled"
    assert stored_job_files(api.store) == []


def test_an_action_in_the_wrong_state_is_refused(api):
    job = api.create_job()

    def refused(action):
        with pytest.raises(openai.BadRequestError) as refusal:
            getattr(api.client.fine_tuning.jobs, action)(job.id)
        return refusal.value.code == "invalid_job_state"

    assert all(map(refused, ["pause", "resume"]))
    start_training(api.store)
    assert refused("resume")
    api.client.fine_tuning.jobs.cancel(job.id)
    assert all(map(refused, ["pause", "resume", "cancel"]))


def test_a_step_is_kept_whole_or_not_at_all(api, monkeypatch):
    job = api.create_job()
    attempt, lease = start_training(api.store)
    commit(attempt, 1)
    with pytest.raises(ValueError, match="cannot follow"):
        commit(attempt, 1)
    monkeypatch.setattr(checkpoints, "add", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        commit(attempt, 2, valid_reward=1.0)

    assert attempt.load().resume.step == 1
    for route in ("rollouts", "metrics"):
        assert [
            each["step"] for each in api.http.get(f"/fine_tuning/jobs/{job.id}/{route}").json()["data"]
        ] == [1]
    queue.release(api.store, lease, crash="It raised.")
    assert stored_job_files(api.store) == ["optimizer 1", "weights 1"]


def test_a_sweep_spares_a_step_that_is_being_committed(api, monkeypatch):
    job = api.create_job()
    attempt, _ = start_training(api.store)
    put_folder = api.store.blobs.put_folder

    def put_then_sweep(*arguments):
        put_folder(*arguments)
        checkpoints.sweep(api.store, job.id)

    monkeypatch.setattr(api.store.blobs, "put_folder", put_then_sweep)
    for step in (0, 1):
        commit(attempt, step)
        assert stored_job_files(api.store) == [f"optimizer {step}", f"weights {step}"]
