import httpx
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import update

from rollcall_server.store import projects, queue, servers, workers
from rollcall_server.store.attempts import JobAttempt
from rollcall_server.store.tables import EventRow, JobRow
from rollcall_server.store.workers import Worker
from tests.support.api import API_KEY
from tests.support.jobs import commit


def scrape(api, key=API_KEY):
    """Each value under its name and its labels' values."""
    reply = httpx.get(f"{api.url}/metrics", headers={"Authorization": f"Bearer {key}"}, timeout=60)
    families = text_string_to_metric_families(reply.raise_for_status().text)
    return {
        (sample.name.removeprefix("rollcall_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def turn_back(api, seconds):
    with api.store.write() as session:
        session.execute(update(JobRow).values(status_since=JobRow.status_since - seconds))
        session.execute(update(EventRow).values(created_at=EventRow.created_at - seconds))


def test_requests_are_counted_by_template_and_clients_cannot_make_labels(api):
    for number in range(3):
        api.http.get(f"/fine_tuning/jobs/ftjob-{number}")
        api.http.get(f"/nowhere-{number}")
        api.http.request("PROPFIND", "/files")
    found = scrape(api)
    assert {key[1:]: count for key, count in found.items() if key[0] == "http_requests_total"} == {
        ("GET", "/v1/fine_tuning/jobs/{job_id}", "404"): 3,
        ("GET", "unmatched", "404"): 3,
        ("OTHER", "/v1/files", "405"): 3,
    }
    assert found["http_request_duration_seconds_count", "GET", "/v1/fine_tuning/jobs/{job_id}"] == 3
    assert found["disk_free_bytes", "data"] > 0


def test_a_stuck_job_and_a_long_queue_can_be_seen(api):
    job, _ = api.create_job(), api.create_job()
    busy, idle = (Worker(name, "host", "1", (), 10**9) for name in ("busy", "idle"))
    for worker in (busy, idle):
        workers.register(api.store, worker)
    servers.register(api.store, "http://127.0.0.1:1", "token", [])
    for _ in range(2):
        lease = queue.claim(api.store, "validate", busy)
        JobAttempt(api.store, lease.work_id, lease.attempt).enqueue()
        queue.release(api.store, lease)
    lease = queue.claim(api.store, "train", busy)
    attempt = JobAttempt(api.store, job.id, lease.attempt)
    attempt.record_plan(attempt.load().method.hyperparameters, 5, None)
    turn_back(api, 10_000)
    assert scrape(api)["job_seconds_since_step", job.id] >= 10_000

    commit(attempt, 1, train_mean_reward=0.25)
    commit(attempt, 2, train_mean_reward=0.75)
    turn_back(api, 1000)
    found = scrape(api)
    assert [found[f"job_{name}", job.id] for name in ("step", "total_steps", "reward")] == [2, 5, 0.75]
    assert 1000 <= found["job_seconds_since_step", job.id] < 10_000
    assert 11_000 <= found["oldest_queued_job_seconds",] < 12_000
    assert [found["jobs", status] for status in ("queued", "running", "failed")] == [1, 1, 0]
    assert [found[name,] for name in ("workers", "workers_busy", "inference_processes")] == [2, 1, 1]

    projects.set_first_key(api.store, "sk-other", project="other")
    assert not any(job.id in key for key in scrape(api, "sk-other"))

    # The time that a job spends paused does not make it look stuck.
    api.client.fine_tuning.jobs.pause(job.id)
    queue.release(api.store, lease)
    assert not any(job.id in key for key in scrape(api))
    api.client.fine_tuning.jobs.resume(job.id)
    queue.claim(api.store, "train", busy)
    assert scrape(api)["job_seconds_since_step", job.id] < 1000
